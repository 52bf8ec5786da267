// What LLVM's back ends say of a function. `src/host/shim.rs` declares and documents each function.

#include "llvm-c/Core.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

// `host::Registers`.
struct Registers {
  uint32_t Bits, ScalableBits;
  bool FloatsDiffer, HasFloats[2], ScalesFloats[3];
};

// A front end has registered its back ends by the time it runs a plugin. A library's user may not have.
const Target *backEnd(const Triple &T) {
  static std::once_flag Registered;
  std::string Ignored;
  const Target *Found = TargetRegistry::lookupTarget(T, Ignored);
  if (Found && Found->hasTargetMachine() && Found->hasMCAsmBackend())
    return Found;
  std::call_once(Registered, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
  });
  return TargetRegistry::lookupTarget(T, Ignored);
}

// The processor's features, with the function's own laid over them. Null if LLVM knows no such processor.
std::unique_ptr<MCSubtargetInfo> subtarget(const Function &F) {
  const Triple &T = F.getParent()->getTargetTriple();
  const Target *BackEnd = backEnd(T);
  StringRef CPU = F.getFnAttribute("target-cpu").getValueAsString();
  std::unique_ptr<MCSubtargetInfo> Info(BackEnd ? BackEnd->createMCSubtargetInfo(T, "", "") : nullptr);
  if (!Info || (!CPU.empty() && !Info->isCPUStringValid(CPU)))
    return nullptr;
  Info.reset(BackEnd->createMCSubtargetInfo(T, CPU, F.getFnAttribute("target-features").getValueAsString()));
  return Info;
}

// A target machine keeps a subtarget for each set of attributes, and takes no lock to do so.
TargetMachine *machine(const Triple &T) {
  thread_local StringMap<std::unique_ptr<TargetMachine>> Machines;
  auto [Entry, IsNew] = Machines.try_emplace(T.str());
  if (const Target *BackEnd = IsNew ? backEnd(T) : nullptr)
    Entry->second.reset(BackEnd->createTargetMachine(T, "", "", TargetOptions(), std::nullopt));
  return Entry->second.get();
}

Registers registers(const Function &F, const TargetTransformInfo &TTI) {
  using Kind = TargetTransformInfo::RegisterKind;
  LLVMContext &Context = F.getContext();
  Type *Floats[] = {Type::getFloatTy(Context), Type::getDoubleTy(Context), Type::getHalfTy(Context)};
  Registers Found{};

  // A width alone is no vector unit: SSE1 has no integer lanes, and soft floats leave SSE's width as it is.
  unsigned Bits = TTI.getRegisterBitWidth(Kind::RGK_FixedWidthVector).getFixedValue();
  auto Filled = [&](Type *Lane) { return FixedVectorType::get(Lane, std::min(Bits, 128u) / Lane->getScalarSizeInBits()); };
  if (Bits < 64 || !TTI.isTypeLegal(Filled(Type::getInt8Ty(Context))) || !TTI.isTypeLegal(Filled(Type::getInt32Ty(Context))))
    return Found;
  Found.Bits = Bits;

  // LLVM overlooks that NEON on Darwin, and MVE, flush subnormals too.
  const Triple &T = F.getParent()->getTargetTriple();
  Found.FloatsDiffer = TTI.isFPVectorizationPotentiallyUnsafe() || T.isARM() || T.isThumb();

  // A type may be legal only to be moved. Its arithmetic then costs more than that of its lanes.
  auto Multiply = [&](Type *Ty) { return TTI.getArithmeticInstrCost(Instruction::FMul, Ty); };
  for (unsigned I = 0; I < 2; ++I) {
    FixedVectorType *Vector = Filled(Floats[I]);
    Found.HasFloats[I] = TTI.isTypeLegal(Vector) && Multiply(Vector) <= Multiply(Floats[I]) * Vector->getNumElements();
  }

  if (!TTI.supportsScalableVectors() || TTI.getRegisterBitWidth(Kind::RGK_ScalableVector).isZero())
    return Found;
  for (unsigned Words : {2, 1})
    if (TTI.isTypeLegal(ScalableVectorType::get(Type::getInt64Ty(Context), Words)))
      Found.ScalableBits = 64 * Words;
  for (unsigned I = 0; I < 3; ++I) {
    auto *Vector = ScalableVectorType::get(Floats[I], 4);
    Found.ScalesFloats[I] = TTI.isElementTypeLegalForScalableVector(Floats[I]) &&
                            TTI.getArithmeticReductionCost(Instruction::FAdd, Vector, FastMathFlags()).isValid();
  }
  return Found;
}

} // namespace

extern "C" {

char *vplan_extensions(const Function *F) {
  std::unique_ptr<MCSubtargetInfo> Info = subtarget(*F);
  if (!Info)
    return nullptr;
  std::string List;
  for (const SubtargetFeatureKV &Feature : Info->getAllProcessorFeatures())
    List.append(Info->hasFeature(Feature.Value) ? "+" : "-").append(Feature.Key).append(",");
  return LLVMCreateMessage(List.c_str());
}

void vplan_registers(Function *F, FunctionAnalysisManager *Analyses, Registers *Found) {
  if (Analyses)
    *Found = registers(*F, Analyses->getResult<TargetIRAnalysis>(*F));
  else if (TargetMachine *Machine = machine(F->getParent()->getTargetTriple()))
    *Found = registers(*F, Machine->getTargetTransformInfo(*F));
}

bool vplan_has_glibc(const Function *F) {
  Triple T(F->getParent()->getTargetTriple().normalize());
  return T.isOSLinux() && T.isGNUEnvironment();
}

bool vplan_has_pages(const Function *F) {
  Triple T(F->getParent()->getTargetTriple().normalize());
  return T.isOSLinux() || T.isOSDarwin() || T.isOSWindows() || T.isOSFreeBSD() || T.isOSNetBSD() || T.isOSOpenBSD() ||
         T.isOSDragonFly() || T.isOSSolaris() || T.isOSFuchsia() || T.isOSHaiku() || T.isOSAIX() || T.isWasm();
}
}
