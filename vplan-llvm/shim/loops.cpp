// What LLVM's analyses know of a function's loops. `src/host/shim.rs` declares and documents each function.

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/SizeOpts.h"

using namespace llvm;

namespace {

// `host::Outlook`.
struct Outlook {
  uint32_t MaxTrips;
  bool IsCold;
};

// How many values of `S` fit in a range of `Room`, if it moves by a constant in each iteration of `L`.
uint64_t stepsWithin(const SCEV *S, uint64_t Room, const Loop &L) {
  auto *Recurrence = dyn_cast<SCEVAddRecExpr>(S);
  auto *Step = Recurrence && Recurrence->getLoop() == &L && Recurrence->isAffine()
                   ? dyn_cast<SCEVConstant>(Recurrence->getOperand(1))
                   : nullptr;
  return Step ? divideCeil(Room, Step->getAPInt().abs().getLimitedValue()) : UINT64_MAX;
}

// How often `I` can run before it leaves its array, or shifts all bits out.
uint64_t maxRuns(Instruction &I, const Loop &L, ScalarEvolution &Evolution) {
  if (I.isShift() && I.getType()->isIntegerTy() && !isa<Constant>(I.getOperand(1)))
    return stepsWithin(Evolution.getSCEV(I.getOperand(1)), I.getType()->getIntegerBitWidth(), L);
  Value *Pointer = getLoadStorePointerOperand(&I);
  const Value *Object = Pointer ? getUnderlyingObject(Pointer) : nullptr;
  uint64_t Bytes;
  if (isa_and_present<AllocaInst, GlobalVariable>(Object) && getObjectSize(Object, Bytes, I.getDataLayout(), nullptr))
    return stepsWithin(Evolution.getSCEV(Pointer), Bytes, L);
  return UINT64_MAX;
}

uint32_t maxTrips(const Loop &L, ScalarEvolution &Evolution, const DominatorTree &Dominators) {
  BasicBlock *Latch = L.getLoopLatch();
  if (!Latch)
    return 0;
  uint64_t Counted = Evolution.getSmallConstantMaxTripCount(&L), Most = Counted ? Counted : UINT64_MAX;
  for (BasicBlock *Block : L.blocks())
    if (Dominators.dominates(Block, Latch))
      for (Instruction &I : *Block)
        Most = std::min(Most, maxRuns(I, L, Evolution));
  return isUInt<32>(Most) ? Most : 0;
}

// Whether the only way to `Header` is over an edge that the source calls unlikely. The exit of a loop is
// unlikely too, and is taken all the same.
bool isBehindUnlikelyEdge(const BasicBlock *Header, const DominatorTree &Dominators, const LoopInfo &Loops) {
  for (const DomTreeNode *Node = Dominators.getNode(Header); Node->getIDom(); Node = Node->getIDom()) {
    const BasicBlock *To = Node->getBlock(), *From = Node->getIDom()->getBlock();
    const Instruction *Branch = From->getTerminator();
    const Loop *Around = Loops.getLoopFor(From);
    SmallVector<uint32_t, 2> Weights;
    if ((Around && !Around->contains(To)) || !extractBranchWeights(*Branch, Weights))
      continue;
    uint64_t Total = 0, Own = 0;
    for (auto [Position, Weight] : enumerate(Weights)) {
      Total += Weight;
      Own += Branch->getSuccessor(Position) == To ? Weight : 0;
    }
    // `__builtin_expect` gives odds of 2000, which loop rotation may halve.
    if (Own * 500 < Total && Dominators.dominates(BasicBlockEdge(From, To), To))
      return true;
  }
  return false;
}

void survey(Function &F, FunctionAnalysisManager &Analyses, ArrayRef<BasicBlock *> Headers, Outlook *Found) {
  auto &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  auto &Loops = Analyses.getResult<LoopAnalysis>(F);
  auto &Evolution = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  std::optional<ProfileSummaryInfo> Profile;
  if (F.hasProfileData())
    Profile.emplace(*F.getParent());
  for (auto [Position, Header] : enumerate(Headers)) {
    const Loop *L = Loops.getLoopFor(Header);
    bool IsCold = Profile && Profile->hasProfileSummary()
                      ? shouldOptimizeForSize(Header, &*Profile, &Analyses.getResult<BlockFrequencyAnalysis>(F))
                      : F.hasFnAttribute(Attribute::Cold) || isBehindUnlikelyEdge(Header, Dominators, Loops);
    Found[Position] = {L ? maxTrips(*L, Evolution, Dominators) : 0, IsCold};
  }
}

} // namespace

extern "C" void vplan_survey(Function *F, FunctionAnalysisManager *Analyses, BasicBlock **Headers, size_t Count,
                             Outlook *Found) {
  if (Analyses)
    return survey(*F, *Analyses, ArrayRef(Headers, Count), Found);
  PassBuilder Builder;
  FunctionAnalysisManager Own;
  Builder.registerFunctionAnalyses(Own);
  survey(*F, Own, ArrayRef(Headers, Count), Found);
}
