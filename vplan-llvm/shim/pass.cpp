// The pass, as LLVM's pass manager sees it. `src/plugin.rs` does the work.

#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/InjectTLIMappings.h"

using namespace llvm;

namespace {

constexpr const char *Name = "vplan";

bool (*Vectorize)(Function *, FunctionAnalysisManager *);

struct VPlanPass : PassInfoMixin<VPlanPass> {
  static StringRef name() { return Name; }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    return Vectorize(&F, &Analyses) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

} // namespace

extern "C" {

void vplan_register_pass(PassBuilder *Builder, bool (*Run)(Function *, FunctionAnalysisManager *)) {
  Vectorize = Run;
  if (PassInstrumentationCallbacks *Callbacks = Builder->getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(Name, Name);
  Builder->registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel Level) {
    if (Level == OptimizationLevel::O0)
      return;
    Passes.addPass(InjectTLIMappings());
    Passes.addPass(VPlanPass());
  });
  Builder->registerPipelineParsingCallback(
      [](StringRef Wanted, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Wanted == Name)
          Passes.addPass(VPlanPass());
        return Wanted == Name;
      });
}

bool vplan_wants_remarks(const Function *F) { return OptimizationRemarkEmitter::allowExtraAnalysis(*F, Name); }

void vplan_remark(const Function *F, bool Passed, const char *Code, const DILocation *At, const char *Text) {
  DebugLoc Location(At);
  if (Passed)
    F->getContext().diagnose(OptimizationRemark(Name, Code, Location, &F->getEntryBlock()) << Text);
  else
    F->getContext().diagnose(OptimizationRemarkMissed(Name, Code, Location, &F->getEntryBlock()) << Text);
}

void vplan_diagnose(const Function *F, bool Error, const char *Text) {
  F->getContext().diagnose(DiagnosticInfoGeneric(Text, Error ? DS_Error : DS_Warning));
}
}
