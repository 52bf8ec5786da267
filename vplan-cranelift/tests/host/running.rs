//! Trials find differences, and survive code that faults.

use vplan::ir::Plan;
use vplan_cranelift::emit_function;
use vplan_cranelift::jit::{Fault, Native, Trial, TrialError, host_isa};

/// Stores `VALUE` to `%a[STRIDE * i]` for each `i` from `%first` to `%n`, and returns the last one.
fn filling(value: &str, stride: i64) -> (Plan, Native) {
    let text = format!(
        "func @fill(ptr %a, i64 %first, i64 %n) {{
          jump loop
        loop:
          %i = phi i64 [%first, entry], [%next, loop]
          %index = mul %i, {stride}
          %p = ptradd %a, %index * 8
          %value = {value}
          store %p, %value
          %next = add %i, 1
          %more = icmp slt %next, %n
          branch %more, loop, exit
        exit:
          return %value
        }}"
    );
    let (plan, isa) = (text.parse().unwrap(), host_isa().unwrap());
    let code = Native::compile(&emit_function(&plan, &*isa).unwrap(), &[], isa).unwrap();
    (plan, code)
}

#[test]
fn a_difference_is_found_and_placed() {
    let (plan, code) = filling("add %i, 0", 1);
    let mut trial = Trial::new(&plan, &code, 100, &[]).unwrap();
    assert_eq!(trial.arguments(), ["first = 0", "n = 100"]);
    trial.check(&code).unwrap();
    let mut difference = |value| trial.check(&filling(value, 1).1).unwrap_err().to_string();
    assert_eq!(difference("smax %i, 1"), "a[0] is 1, where the scalar code gives 0");
    assert_eq!(difference("smin %i, 98"), "result 0 is 98, where the scalar code gives 99");
}

#[test]
fn buffers_grow_to_fit_strides_and_given_bounds() {
    for stride in [300, -300] {
        let (plan, code) = filling("add %i, 0", stride);
        let trial = Trial::new(&plan, &code, 100, &[("n".into(), "200".into())]).unwrap();
        assert_eq!(trial.arguments(), ["first = 0", "n = 200"]);
    }
}

#[test]
fn a_fault_or_a_bad_argument_is_an_error() {
    let (plan, code) = filling("udiv 1, %i", 1);
    let error = |name: &str, value: &str| Trial::new(&plan, &code, 9, &[(name.into(), value.into())]).err();
    assert!(error("first", "1").is_none());
    assert!(matches!(error("first", "0"), Some(TrialError::Fault(Fault::Trap))));
    assert!(matches!(error("1", "-9000000000000"), Some(TrialError::Fault(Fault::Memory))));
    assert!(matches!(error("m", "1"), Some(TrialError::UnknownParameter { .. })));
    assert!(matches!(error("n", "1.5"), Some(TrialError::BadValue(..))));
}
