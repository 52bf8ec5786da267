use super::*;
use crate::{Builder, Emit, Source, Type};

const EVERY_CONSTRUCT: &str = include_str!("every_construct.vplan");

fn reprinted(text: &str) -> String {
    print(&parse_verified(text).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn every_construct_prints_as_it_was_read() {
    for (printed, read) in reprinted(EVERY_CONSTRUCT).lines().zip(EVERY_CONSTRUCT.lines()) {
        assert_eq!(printed, read);
    }
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    for end in ["\r\n", "\r", " \n\n"] {
        let saved = format!("\u{feff}{}", EVERY_CONSTRUCT.replace('\n', end).replace("  ", "\t"));
        assert_eq!(reprinted(&saved), EVERY_CONSTRUCT);
    }
}

#[test]
fn types_and_labels_may_be_left_out_and_uses_may_come_first() {
    let text = "func @f(f32 %x,
                        ptr contents(i16 [1, -2]) %table) big-endian {
          jump second   ; a comment
        third:
          %z = fmul 2, %y
          return %z
        second:
          %y = fadd %x, %half
          %half = const f32 0.5
          jump third }";
    let expected = "func @f(f32 %x, ptr contents(\"0001fffe\") %table) big-endian {\nentry:\n  jump second\n\
        second:\n  %y = fadd f32 %x, 0.5\n  jump third\nthird:\n  %z = fmul f32 2.0, %y\n  return %z\n}\n";
    let plan: Plan = text.parse().unwrap();
    assert_eq!(plan.to_string(), expected);
    let sum = plan.users(plan.params().next().unwrap()).next().unwrap();
    assert_eq!(plan[sum].source, Some(Source(8)));
}

#[test]
fn equal_names_are_told_apart() {
    let mut plan = Plan::new("");
    let params = ["x", "x.1", "x", "0"].map(|name| {
        let param = plan.add_param(Type::I8);
        plan.set_value_name(param, name);
        param
    });
    let (first, second) = (plan.entry(), plan.add_block("entry"));
    let mut b = Builder::at_end(&mut plan, first);
    let inverse = b.not(params[3]);
    b.jump(second);
    b.switch_to(second);
    b.ret(&[inverse, params[2]]);
    let text = print(&[plan]);
    assert!(text.contains("%0 = xor i8 %\"0\", -1\n  jump entry.1\nentry.1:\n  return %0, %x.2"), "{text}");
    assert_eq!(reprinted(&text), text);
}

#[test]
fn errors_say_what_and_where() {
    let cases = [
        ("%y = add %x, %z", "2:14: %z is not defined"),
        ("%x = add %x, 1", "2:1: %x is defined twice"),
        ("%y = plus %x, 1", "2:6: `plus` is not an operation"),
        ("%y = add %x, 256", "2:14: `256` is not a value of type i8"),
        ("%y = fneg f32 1e39", "2:15: `1e39` is not a value of type f32"),
        ("%y = add i16 %x, 1", "2:10: %x has type i8, not i16"),
        (
            "%y = add %x 1",
            "2:13: expected an attribute such as `mask(%m)`, or the end of the line, found `1`",
        ),
        ("%y = zext %x", "2:1: `zext` needs `to TYPE` after its operands"),
        ("%y = add %y, %y", "2:1: the type of this `add` is not clear; write one before an operand"),
        ("%y = broadcast %x to <0 x i8>", "2:23: a vector has 1 to 16384 lanes"),
        ("%y = reverse <2 x i8> [1]", "2:14: 1 lanes are not a <2 x i8>"),
        ("%y = call @f()", "2:1: this `call` gives no value to name; write its type after `call`"),
        ("return 1", "2:8: write the type of this constant before it, as in `i32 1`"),
        ("jump \"é", "2:6: this quote is not closed"),
        ("jump away", "2:6: there is no label away"),
    ];
    for (line, expected) in cases {
        let error = parse(&format!("func @f(i8 %x) {{\n{line}\n}}")).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
    assert_eq!(parse("vplan 2").unwrap_err().to_string(), "1:7: this is version 2; only version 1 is read");
}

#[test]
fn a_function_past_the_limit_is_refused() {
    let labels: String = (0..=MAX_BLOCKS).map(|number| format!("b{number}:\n")).collect();
    let error = parse(&format!("func @f() {{\n{labels}}}")).unwrap_err();
    assert_eq!(error.line as usize, MAX_BLOCKS + 2);
}

/// Swaps each word for others of the text. What is still valid must read back as it prints.
#[test]
fn damaged_text_is_refused_or_round_trips() {
    let mut accepted = 0;
    for function in EVERY_CONSTRUCT.split("\n\n").skip(1) {
        let words: Vec<&str> = function.split_inclusive([' ', '\n', '(']).collect();
        for position in 0..words.len() {
            let mut damaged = words.clone();
            damaged[position] = words[(position * 37 + 11) % words.len()];
            for text in [damaged.concat(), words[..position].concat()] {
                if let Ok(plans) = parse_verified(&text) {
                    assert_eq!(reprinted(&print(&plans)), print(&plans));
                    accepted += 1;
                }
            }
        }
    }
    assert!(accepted > 20);
}
