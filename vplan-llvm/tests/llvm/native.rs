//! Compiles plans with clang, and holds what the processor does against the interpreter.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use vplan::ir::check::{Case, Reference, Settings};
use vplan::ir::*;
use vplan_llvm::Program;

use crate::platform::{Platform, command, fixture, succeed, text};

/// What the driver says of a case, by number.
const ENDINGS: [&str; 4] =
    ["returned", "faulted or did not finish", "wrote outside its objects", "unmappable"];

/// Plans with scalar parameters and results, as the functions `f0`, `f1`, … of one module.
pub(crate) struct Batch {
    platform: Platform,
    plans: Vec<Plan>,
    /// For each plan, what a failure should say of it.
    pub(crate) labels: Vec<String>,
    pub(crate) program: Program,
}

impl Batch {
    pub(crate) fn new(platform: Platform, mut plans: Vec<Plan>) -> Self {
        plans.iter_mut().for_each(|plan| plan.set_layout(platform.layout()));
        let mut module = platform.preamble();
        plans.iter().enumerate().for_each(|(number, plan)| module += &stubs(number, plan));
        let entries: Vec<_> = (0..plans.len()).map(|number| format!("ptr @call{number}")).collect();
        writeln!(module, "@functions = constant [{} x ptr] [{}]", plans.len(), entries.join(", ")).unwrap();
        let program = Program::parse("batch.ll", module.as_bytes()).unwrap();
        for (function, plan) in program.functions().step_by(2).zip(&plans) {
            let emitted = function.edit(&function.machine(), |region| {
                *region.plan = storing_results(plan);
                true
            });
            emitted.unwrap_or_else(|error| panic!("{error}\n{plan}"));
        }
        program.verify().unwrap();
        Self { platform, labels: vec![String::new(); plans.len()], plans, program }
    }

    /// Panics unless [`Self::run`] finds every function right. Returns the number of plans for which an
    /// input was conclusive.
    pub(crate) fn check(&self, clang: Command, inputs: u32) -> usize {
        let verdicts = self.run(clang, inputs);
        let failures: Vec<_> = verdicts.iter().cloned().filter_map(Result::err).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        verdicts.into_iter().filter(|verdict| *verdict == Ok(true)).count()
    }

    /// Builds the module with `clang`, runs each function on up to `inputs` inputs, and says for each
    /// whether one was conclusive. A failure leaves the module and its inputs in `target/tmp`.
    pub(crate) fn run(&self, mut clang: Command, inputs: u32) -> Vec<Result<bool, String>> {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        let [module, executable, requests] = ["batch.bc", "batch", "inputs"].map(|name| scratch.join(name));
        fs::write(&module, self.program.to_bitcode()).unwrap();
        clang.args(self.platform.flags.split(' ')).args(["-static", "-fuse-ld=lld", "-Wno-unused-result"]);
        clang.arg(fixture("driver.c")).arg(&module).args(["-lm", "-o"]).arg(&executable);
        let build = format!("{clang:?}");
        let messages = text(&succeed(clang, "").stderr);
        assert!(!messages.contains("warning"), "{build}\n{messages}");

        let mut all = vec![Ok(false); self.plans.len()];
        for &(runner, vscale) in self.platform.runners {
            let settings = Settings::default().with_vscale(vscale).with_inputs(inputs).with_fuel(25_000);
            let references: Vec<_> = self.plans.iter().map(|plan| Reference::new(plan, &settings)).collect();
            let mut driver = command(runner);
            driver.arg(&executable);
            let request = self.request(&references);
            fs::write(&requests, &request).unwrap();
            let answers = succeed(driver, request).stdout;
            let mut answers = &answers[..];
            for (number, (plan, reference)) in self.plans.iter().zip(&references).enumerate() {
                let judge = |case| judge(reference, case, result_count(plan), &mut answers);
                let verdicts: Vec<_> = reference.cases().iter().map(judge).collect();
                let failure = |failure: String| {
                    let label = &self.labels[number];
                    format!("f{number} {label} in {} under `{runner}`: {failure}\n{plan}", module.display())
                };
                let join = |before| verdicts.into_iter().try_fold(before, |any, it| it.map(|it| any | it));
                all[number] = all[number].clone().and_then(|before| join(before).map_err(failure));
            }
        }
        if all.iter().all(Result::is_ok) {
            fs::remove_dir_all(scratch).unwrap();
        }
        all
    }

    fn request(&self, references: &[Reference]) -> Vec<u8> {
        let total: usize = references.iter().map(|reference| reference.cases().len()).sum();
        let mut bytes = (total as u64).to_le_bytes().to_vec();
        for (number, reference) in references.iter().enumerate() {
            for Case { input, .. } in reference.cases() {
                let arguments = input.arguments.iter().map(|lanes| lanes[0].bits().unwrap_or(0));
                let counts = [result_count(&self.plans[number]), input.memory.objects().len()];
                let words = [number as u64, arguments.len() as u64].into_iter().chain(arguments);
                bytes.extend(words.chain(counts.map(|count| count as u64)).flat_map(u64::to_le_bytes));
                for object in input.memory.objects() {
                    let range = object.range();
                    bytes.extend(
                        [range.start, range.end - range.start].into_iter().flat_map(u64::to_le_bytes),
                    );
                    bytes.extend(object.bytes());
                }
            }
        }
        bytes
    }
}

/// Takes the driver's answer to `case` from the front of `answers`, and says if it is conclusive.
fn judge(reference: &Reference, case: &Case, results: usize, answers: &mut &[u8]) -> Result<bool, String> {
    let mut take = |count: usize| answers.split_off(..count).expect("the driver answers every case").to_vec();
    let mut word = || u64::from_le_bytes(take(8).try_into().unwrap());
    let ending = ENDINGS[word() as usize];
    let results: Vec<_> = (0..results).map(|_| vec![word()]).collect();
    let objects: Vec<_> =
        case.input.memory.objects().iter().map(|object| take(object.range().count())).collect();
    let has_poison = case.input.arguments.iter().any(|lanes| lanes[0].bits().is_none());
    match ending {
        "returned" => {
            reference.check_run(case, Some(&results), &objects).map_err(|failure| failure.to_string())
        }
        _ if ending == "unmappable" || has_poison || case.outcome.ambiguous => Ok(false),
        _ => Err(format!(
            "it {ending}, with {:x?}",
            case.input.arguments.iter().flat_map(|it| it[0].bits()).collect::<Vec<_>>()
        )),
    }
}

fn returns(plan: &Plan) -> Vec<Value> {
    let terminators = plan.blocks().filter_map(|block| plan.terminator(block));
    terminators.filter(|&last| matches!(plan[last].op, Op::Return(_))).collect()
}

fn result_count(plan: &Plan) -> usize {
    returns(plan).first().map_or(0, |&last| plan[last].operands.len())
}

/// `plan` with one more parameter, through which it stores each result as a word.
fn storing_results(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    let words = plan.add_param(Type::PTR);
    for last in returns(&plan) {
        let results = plan[last].operands.clone();
        let mut b = Builder::before(&mut plan, last);
        for (position, result) in (0..).zip(results) {
            let number = b.bitcast(result, Type::int(b.ty(result).bits()));
            let (word, position) = (b.resize(number, Type::I64, false), b.int(Type::I64, position));
            let address = b.ptr_add(words, position, 8);
            b.store(address, word);
        }
        plan.replace(last, Recipe::new(Op::Return(0), Type::VOID, &[]));
    }
    plan
}

/// An empty function with the plan's parameters, and one that calls it with arguments from words.
fn stubs(number: usize, plan: &Plan) -> String {
    let (mut params, mut arguments, mut loads) = (String::new(), String::new(), String::new());
    for (at, param) in plan.params().enumerate() {
        let (ty, facts) = (plan.ty(param), plan.facts(param).unwrap());
        let name = ty.to_string().replace("f16", "half").replace("f32", "float").replace("f64", "double");
        let noalias = if facts.noalias && plan.params().all(|it| !plan.facts(it).unwrap().derived) {
            "noalias"
        } else {
            ""
        };
        let size = if facts.dereferenceable > 0 {
            format!("dereferenceable({})", facts.dereferenceable)
        } else {
            String::new()
        };
        let low_bytes = plan.layout().byte_order == ByteOrder::Big;
        let offset = 8 * at as u32 + if low_bytes { 8 - plan.layout().bytes(ty) } else { 0 };
        write!(params, "{name} {noalias} {size} %p{at}, ").unwrap();
        write!(arguments, "{name} %p{at}, ").unwrap();
        writeln!(
            loads,
            "%a{at} = getelementptr i8, ptr %words, i64 {offset}\n%p{at} = load {name}, ptr %a{at}"
        )
        .unwrap();
    }
    format!(
        "define void @f{number}({params}ptr noalias %results) nofree nosync #0 {{\nunreachable\n}}
        define internal void @call{number}(ptr %words, ptr %results) #0 {{
        {loads}call void @f{number}({arguments}ptr %results)\nret void\n}}\n"
    )
}
