//! Memories whose base and length stand in a context.

use vplan::ir::Reason;
use vplan_cranelift::codegen::ir::{AliasRegion, Function};
use vplan_cranelift::jit::{Buffer, Fault, Native};
use vplan_cranelift::{Heap, Options, vectorize};

use crate::native::{Isa, forced, parse};

/// Adds 1 to `count` bytes, two in each iteration, with a base that is loaded anew for each.
const BUMP: &str = "
    function %bump(i64, i32, i32) {
        region0 = 0 \"PublicMemory\"
        region1 = 1 \"VMMemoryDefinition+0x0\"
    block0(v0: i64, v1: i32, v2: i32):
        jump block1(v1, v2)
    block1(v3: i32, v4: i32):
        v5 = iconst.i32 1
        v6 = uextend.i64 v3
        v7 = load.i64 notrap aligned readonly can_move region1 v0+16
        v8 = iadd v7, v6
        v9 = uload8.i32 region0 v8
        v10 = iadd v9, v5
        istore8 region0 v10, v8
        v11 = iadd v3, v5
        v12 = uextend.i64 v11
        v13 = load.i64 notrap aligned readonly can_move region1 v0+16
        v14 = iadd v13, v12
        v15 = uload8.i32 region0 v14
        v16 = iadd v15, v5
        istore8 region0 v16, v14
        v17 = iconst.i32 2
        v18 = iadd v3, v17
        v19 = isub v4, v17
        brif v19, block1(v18, v19), block2
    block2:
        return
    }";

fn named(function: &Function) -> Options {
    let region: AliasRegion = function.dfg.alias_regions.iter().next().unwrap().0;
    Options::new().with_heap(Heap::new(region, 0, 16, 24))
}

#[test]
fn a_loop_that_leaves_its_heap_stores_all_that_comes_before() {
    const LENGTH: usize = 301;
    let (scalar, isa) = (parse(BUMP), &Isa::native().isa);
    for options in [named(&scalar), Options::new().with_wasmtime_heaps(true)] {
        let mut function = scalar.clone();
        let report = vectorize(&mut function, &**isa, &options);
        // Only a loop that is rolled back and narrowed has sixteen bytes in a register.
        assert!(
            function.to_string().contains("load.i8x16") && !function.to_string().contains("shuffle"),
            "{report}"
        );
        let code = Native::compile(&function, &[], isa.clone()).unwrap();
        for (first, count) in [(0, 300), (1, 300), (2, 300), (200, 400), (7, 70)] {
            let [heap, mut context] = [LENGTH, 32].map(|bytes| Buffer::new(bytes).unwrap());
            context[16..24].copy_from_slice(&heap.address().to_le_bytes());
            context[24..].copy_from_slice(&LENGTH.to_le_bytes());
            let outcome = code.call(&[context.address(), first as u64, count as u64]);
            assert_eq!(matches!(outcome, Err(Fault::Memory)), first + count > LENGTH);
            let expected =
                Vec::from_iter((0..LENGTH).map(|at| u8::from((first..first + count).contains(&at))));
            assert_eq!(*heap, *expected, "{count} bytes from {first} on");
        }
    }
}

#[test]
fn a_heap_that_is_not_named_or_may_move_is_not_relied_on() {
    let refusal = |text: &str, options: fn(&Function) -> Options| {
        let mut function = parse(text);
        let options = options(&function);
        vectorize(&mut function, &*Isa::native().isa, &options).remarks().next().map(|remark| remark.reason)
    };
    assert_eq!(refusal(BUMP, |_| forced()), Some(Reason::MayTrap));
    let movable = BUMP.replace("readonly can_move", "");
    assert_eq!(refusal(&movable, named), None);
    let moved = movable.replace("v17 = ", "store notrap region1 v14, v0+16\nv17 = ");
    assert_eq!(refusal(&moved, named), Some(Reason::MayTrap));
}
