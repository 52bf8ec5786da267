// Work on whole modules. `src/host/shim.rs` declares and documents each function.

#include "llvm-c/Core.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/IR/SystemLibraries.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/InjectTLIMappings.h"

using namespace llvm;

namespace {

// As in `opt`, a module that states no data layout has that of its triple.
std::optional<std::string> layoutOfTriple(StringRef Name, StringRef Stated) {
  Triple Target(Triple::normalize(Name));
  if (!Stated.empty() || Target.getArch() == Triple::UnknownArch)
    return std::nullopt;
  return Target.computeDataLayout();
}

std::unique_ptr<Module> readText(MemoryBufferRef Input, LLVMContext &Context, raw_ostream &Errors) {
  SourceMgr Sources;
  StringRef Name = Input.getBufferIdentifier();
  unsigned File = Sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(Input.getBuffer(), Name), SMLoc());
  auto M = std::make_unique<Module>(Name, Context);
  SMDiagnostic Error;
  LLParser Parser(Sources.getMemoryBuffer(File)->getBuffer(), Sources, Error, M.get(), nullptr, Context);
  if (!Parser.Run(false, layoutOfTriple))
    return M;
  Error.print(nullptr, Errors, false, false);
  return nullptr;
}

std::unique_ptr<Module> readBitcode(MemoryBufferRef Input, LLVMContext &Context, raw_ostream &Errors) {
  auto M = parseBitcodeFile(Input, Context, ParserCallbacks(layoutOfTriple));
  if (M)
    return std::move(*M);
  Errors << Input.getBufferIdentifier() << ": " << toString(M.takeError());
  return nullptr;
}

} // namespace

// The C API's reader ends the process on a broken module that has debug information.
extern "C" Module *vplan_read(LLVMContext *Context, const char *Name, const uint8_t *Bytes, size_t Count,
                              char **Message) {
  std::string Text, Faults;
  raw_string_ostream Errors(Text), Verifier(Faults);
  MemoryBufferRef Input(StringRef(reinterpret_cast<const char *>(Bytes), Count), Name);
  auto M = (Count >= 4 && isBitcode(Bytes, Bytes + Count) ? readBitcode : readText)(Input, *Context, Errors);
  bool BrokenDebugInfo;
  if (M && !verifyModule(*M, &Verifier, &BrokenDebugInfo)) {
    UpgradeDebugInfo(*M);
    return M.release();
  }
  if (M)
    Errors << Name << ": " << Faults;
  *Message = LLVMCreateMessage(Text.c_str());
  return nullptr;
}

extern "C" void vplan_declare_variants(Module *M, const char *Name) {
  VectorLibrary Library = StringSwitch<VectorLibrary>(Name)
                              .Case("Accelerate", VectorLibrary::Accelerate)
                              .Case("AMDLIBM", VectorLibrary::AMDLIBM)
                              .Case("ArmPL", VectorLibrary::ArmPL)
                              .Case("Darwin_libsystem_m", VectorLibrary::DarwinLibSystemM)
                              .Case("libmvec", VectorLibrary::LIBMVEC)
                              .Case("MASSV", VectorLibrary::MASSV)
                              .Case("SLEEF", VectorLibrary::SLEEFGNUABI)
                              .Case("SVML", VectorLibrary::SVML)
                              .Default(VectorLibrary::NoLibrary);
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([&] { return TargetLibraryAnalysis(TargetLibraryInfoImpl(M->getTargetTriple(), Library)); });
  for (Function &F : *M)
    if (!F.isDeclaration())
      InjectTLIMappings().run(F, Analyses);
}

extern "C" void vplan_add_entry(Function *F, const char *Name, Constant **Globals, size_t Count) {
  SmallVector<Type *> Params(F->getFunctionType()->params());
  Params.append(Count, PointerType::get(F->getContext(), 0));
  auto *Signature = FunctionType::get(F->getReturnType(), Params, false);
  Function *Entry = Function::Create(Signature, Function::ExternalLinkage, Name, F->getParent());
  ValueToValueMapTy Copies;
  for (Argument &Old : F->args())
    Copies[&Old] = Entry->getArg(Old.getArgNo());
  for (size_t I = 0; I < Count; ++I)
    if (Globals[I]) {
      convertUsersOfConstantsToInstructions(Globals[I], F);
      Copies[Globals[I]] = Entry->getArg(F->arg_size() + I);
    }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Entry, F, Copies, CloneFunctionChangeType::LocalChangesOnly, Returns);
  Entry->setCallingConv(CallingConv::C);
  Entry->setVisibility(Function::DefaultVisibility);
  for (Argument &New : Entry->args()) {
    New.removeAttr(Attribute::SExt);
    New.removeAttr(Attribute::ZExt);
  }
}
