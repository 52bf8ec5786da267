//! What may trap keeps its order and its partial effects.

use vplan::ir::Reason;
use vplan_cranelift::Options;
use vplan_cranelift::jit::{Buffer, Fault, Native};

use crate::front_ends::increment;
use crate::native::{Isa, forced, parse, vectorize_checked};

#[test]
fn a_trapping_access_is_refused_unless_it_is_proven_or_waived() {
    for (load, store) in [("", "notrap"), ("notrap", "")] {
        let function = parse(&increment(load, store));
        let refusal = |options: Options| {
            vectorize_checked(&function, &options).remarks().next().map(|remark| remark.reason)
        };
        assert_eq!(refusal(forced()), Some(Reason::MayTrap));
        assert_eq!(refusal(forced().with_trap_order_waived(true)), None);
        assert_eq!(refusal(forced().with_accessible_length(0, 3).with_accessible_length(1, 3)), None);
        assert_eq!(refusal(forced().with_accessible_bytes(0, 256).with_accessible_bytes(1, 256)), None);
    }
}

#[test]
fn a_loop_that_runs_off_its_buffer_stores_all_that_comes_before() {
    let (mut function, isa) = (parse(&increment("", "")), &Isa::native().isa);
    let options = forced().with_accessible_length(0, 3).with_accessible_length(1, 3);
    assert!(vplan_cranelift::vectorize(&mut function, &**isa, &options).changed());
    let code = Native::compile(&function, &[], isa.clone()).unwrap();
    let [to, from] = [4 * 39, 4 * 39].map(|bytes| Buffer::new(bytes).unwrap());
    assert!(matches!(code.call(&[to.address(), from.address(), 100, 4 * 39]), Err(Fault::Memory)));
    assert_eq!(*to, *[1, 0, 0, 0].repeat(39));
}

#[test]
fn a_trapping_operation_stops_the_loop_where_it_did() {
    let operations = ["v12 = udiv v11, v10", "trapz v10, user7\nv12 = iadd v10, v11"];
    for operation in operations {
        let mut function = parse(&increment("notrap", "notrap").replace("v12 = iadd v10, v11", operation));
        assert!(vectorize_checked(&function, &forced()).changed(), "{operation}");

        let isa = &Isa::native().isa;
        vplan_cranelift::vectorize(&mut function, &**isa, &forced());
        let [to, mut from] = [4 * 64, 4 * 64].map(|bytes| Buffer::new(bytes).unwrap());
        from.copy_from_slice(&[1, 0, 0, 0].repeat(64));
        from[4 * 37] = 0;
        let outcome = Native::compile(&function, &[], isa.clone()).unwrap().call(&[
            to.address(),
            from.address(),
            64,
            0,
        ]);
        assert!(matches!(outcome, Err(Fault::Trap)));
        assert_eq!(
            to.chunks(4).map(|word| word[0] != 0).collect::<Vec<_>>(),
            Vec::from_iter((0..64).map(|at| at < 37))
        );
    }
}
