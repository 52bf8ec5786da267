// What LLVM's C API lacks. `src/host/shim.rs` declares and documents each function.

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

extern "C" {

unsigned vplan_pointer_bits(const Module *M) {
  const DataLayout &DL = M->getDataLayout();
  unsigned Bits = DL.getPointerSizeInBits();
  return Bits == DL.getIndexSizeInBits(0) ? Bits : 0;
}

unsigned vplan_effects(const Instruction *I, bool Returns) {
  auto *Call = dyn_cast<CallBase>(I);
  bool Pinned = isa<AllocaInst>(I) || I->isEHPad() || I->isTerminator() ||
                (Call && (Call->isConvergent() || Call->cannotDuplicate() || Call->isStrictFP()));
  if (Pinned || I->mayWriteToMemory() || (!Returns && I->mayHaveSideEffects()))
    return 3;
  if (I->mayReadFromMemory())
    return 2;
  return isSafeToSpeculativelyExecuteWithVariableReplaced(I) ? 0 : 1;
}

const char *vplan_intrinsic_name(unsigned ID, size_t *Length) {
  StringRef Name = Intrinsic::getBaseName(ID);
  *Length = Name.size();
  return Name.data();
}

bool vplan_is_lanewise(const CallBase *Call) { return isTriviallyVectorizable(Call->getIntrinsicID()); }

bool vplan_stays_scalar(const CallBase *Call, unsigned Argument) {
  return Call->paramHasAttr(Argument, Attribute::ImmArg) ||
         isVectorIntrinsicWithScalarOpAtArg(Call->getIntrinsicID(), Argument, nullptr);
}

Value *vplan_call_intrinsic(IRBuilder<> *B, unsigned ID, Type *Result, Value **Arguments, size_t Count) {
  ArrayRef<Value *> Args(Arguments, Count);
  SmallVector<Type *> Params, Overloads;
  for (Value *Arg : Args)
    Params.push_back(Arg->getType());
  SmallVector<Intrinsic::IITDescriptor> Table;
  Intrinsic::getIntrinsicInfoTableEntries(ID, Table);
  ArrayRef<Intrinsic::IITDescriptor> Rest(Table);
  FunctionType *Signature = FunctionType::get(Result, Params, false);
  if (Intrinsic::matchIntrinsicSignature(Signature, Rest, Overloads) != Intrinsic::MatchIntrinsicTypes_Match ||
      !Rest.empty())
    return nullptr;
  Module *M = B->GetInsertBlock()->getModule();
  return B->CreateCall(Intrinsic::getOrInsertDeclaration(M, ID, Overloads), Args);
}

Value *vplan_errno_address(IRBuilder<> *B) {
  CallInst *Call = B->CreateCall(B->GetInsertBlock()->getModule()->getOrInsertFunction("__errno_location", B->getPtrTy()));
  Call->setDoesNotAccessMemory();
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

Value *vplan_splat(IRBuilder<> *B, VectorType *Ty, Value *Lane) {
  if (auto *C = dyn_cast<Constant>(Lane))
    return ConstantVector::getSplat(Ty->getElementCount(), C);
  return B->CreateVectorSplat(Ty->getElementCount(), Lane);
}

Value *vplan_shuffle(IRBuilder<> *B, Value *X, Value *Y, const int *Positions, size_t Count) {
  return B->CreateShuffleVector(X, Y, ArrayRef(Positions, Count));
}

Value *vplan_splat_value(const Constant *C) { return C->getSplatValue(); }

uint64_t vplan_float_bits(const ConstantFP *C) { return C->getValueAPF().bitcastToAPInt().getZExtValue(); }

uint64_t vplan_dereferenceable(const Value *Pointer, const Module *M) {
  bool MayBeNull, MayBeFreed;
  uint64_t Bytes = Pointer->getPointerDereferenceableBytes(M->getDataLayout(), MayBeNull, MayBeFreed);
  return MayBeNull || MayBeFreed ? 0 : Bytes;
}

bool vplan_is_noundef(const Value *V) { return isGuaranteedNotToBeUndefOrPoison(V, nullptr, nullptr, nullptr, 5); }

bool vplan_is_local_object(const Value *Pointer) { return isIdentifiedFunctionLocal(Pointer); }

bool vplan_may_be_captured(const Value *Pointer) { return PointerMayBeCaptured(Pointer, false); }

const Value *vplan_sole_object(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects);
  return Objects.size() == 1 ? Objects[0] : nullptr;
}

bool vplan_may_point_to_stack(const Value *Pointer, const Function *F) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, 0);
  if (any_of(Objects, IsaPred<AllocaInst>))
    return true;
  auto IsElsewhere = [](const Value *Object) { return isa<Argument>(Object) || isIdentifiedObject(Object); };
  auto Escapes = [](const Instruction &I) { return isa<AllocaInst>(I) && PointerMayBeCaptured(&I, false); };
  return !all_of(Objects, IsElsewhere) && any_of(instructions(F), Escapes);
}

bool vplan_read_constant(const GlobalVariable *Global, uint8_t *Bytes, size_t Count) {
  Constant *Array = ReadByteArrayFromGlobal(Global, 0);
  for (size_t I = 0; Array && I < Count; ++I) {
    auto *Byte = dyn_cast_or_null<ConstantInt>(Array->getAggregateElement(I));
    if (!Byte)
      return false;
    Bytes[I] = Byte->getZExtValue();
  }
  return Array;
}

bool vplan_types_differ(const Instruction *A, const Instruction *B) {
  static const TargetLibraryInfoImpl NoLibrary{Triple()};
  TargetLibraryInfo Library(NoLibrary);
  AAResults Nothing(Library);
  SimpleAAQueryInfo Query(Nothing);
  auto Anywhere = [](const Instruction *I) { return MemoryLocation::getBeforeOrAfter(nullptr, I->getAAMetadata()); };
  TypeBasedAAResult Types(A->getFunction()->hasFnAttribute(Attribute::SanitizeType));
  return Types.alias(Anywhere(A), Anywhere(B), Query, nullptr) == AliasResult::NoAlias;
}

bool vplan_scopes_exclude(const MDNode *Scopes, const MDNode *NoAlias) {
  return !ScopedNoAliasAAResult::mayAliasInScopes(Scopes, NoAlias);
}

MDNode *vplan_metadata(const Instruction *I, unsigned Kind) { return I->getMetadata(Kind); }

void vplan_set_metadata(Instruction *I, unsigned Kind, MDNode *Node) { I->setMetadata(Kind, Node); }

void vplan_copy_metadata(Instruction *To, const Instruction *From) { To->copyMetadata(*From); }

void vplan_forget_context(Instruction *I) { I->dropUBImplyingAttrsAndMetadata(); }

BasicBlock *vplan_use_block(const Use *U) {
  auto *Phi = dyn_cast<PHINode>(U->getUser());
  return Phi ? Phi->getIncomingBlock(*U) : cast<Instruction>(U->getUser())->getParent();
}

void vplan_remove_incoming(PHINode *Phi, const BasicBlock *From) {
  Phi->removeIncomingValueIf([&](unsigned I) { return Phi->getIncomingBlock(I) == From; }, false);
}

void vplan_rewrite_uses(Use **Uses, size_t UseCount, BasicBlock **Blocks, Value **Values, size_t Count) {
  SSAUpdater Updater;
  Updater.Initialize(Uses[0]->get()->getType(), "live.out");
  for (size_t I = 0; I < Count; ++I)
    Updater.AddAvailableValue(Blocks[I], Values[I]);
  for (Use *U : ArrayRef(Uses, UseCount))
    Updater.RewriteUse(*U);
}

void vplan_erase_block(BasicBlock *Block) {
  if (DbgMarker *Trailing = Block->getTrailingDbgRecords()) {
    Trailing->eraseFromParent();
    Block->deleteTrailingDbgRecords();
  }
  Block->eraseFromParent();
}

BasicBlock *vplan_split_block(Instruction *First) { return First->getParent()->splitBasicBlock(First); }

void vplan_join_predecessor(BasicBlock *Block) { MergeBlockIntoPredecessor(Block); }

void vplan_remove_unreachable_blocks(Function *F) { EliminateUnreachableBlocks(*F, nullptr, true); }
}
