//! Sandboxed memories whose base and length stand in a context, as Wasmtime's do.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{
    AliasRegion, Function, InstBuilder, InstructionData, MemFlagsData, Opcode, Value, types,
};

/// A memory that is addressed from a base, and whose accesses trap past its current length.
///
/// Naming it promises that its two fields can be loaded at any time, that so many bytes from the
/// base can be accessed, that the length never shrinks, and that no store in its alias region
/// changes the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heap {
    pub(crate) region: AliasRegion,
    context: usize,
    /// Where the context holds a pointer to the fields, if it does not hold them itself.
    pointer: Option<i32>,
    pub(crate) base: i32,
    pub(crate) length: i32,
}

impl Heap {
    /// The heap whose accesses have the alias region `region`. The parameter at position `context`
    /// points to memory that holds its base at the offset `base`, and its length in bytes at the
    /// offset `length`, each in 64 bits.
    pub fn new(region: AliasRegion, context: usize, base: i32, length: i32) -> Self {
        Self { region, context, pointer: None, base, length }
    }

    /// The same, where the offsets count from a pointer that the context holds at the offset
    /// `pointer`, and that never changes.
    pub fn behind(self, pointer: i32) -> Self {
        Self { pointer: Some(pointer), ..self }
    }

    /// The linear memories that a function from Wasmtime uses, known by the names of its regions.
    pub(crate) fn of_wasmtime(func: &Function) -> Vec<Self> {
        const VMCTX: usize = 0;
        const BASE_TO_LENGTH: i32 = 8;
        let named = |test: fn(&str) -> bool| -> Vec<AliasRegion> {
            let regions = func.dfg.alias_regions.iter();
            regions.filter(|(_, data)| test(&data.description)).map(|(region, _)| region).collect()
        };
        let of_bases = named(|name| name == "VMMemoryDefinition+0x0");
        let memories = named(|name| name == "PublicMemory" || name.starts_with("DefinedMemory("));
        let mut heaps = Vec::new();
        for inst in func.layout.blocks().flat_map(|block| func.layout.block_insts(block)) {
            let &[value] = func.dfg.inst_results(inst) else { continue };
            let Some(field) = Field::loaded_as(func, value) else { continue };
            if field.flags.alias_region().is_none_or(|region| !of_bases.contains(&region)) {
                continue;
            }
            // An imported or shared memory has its fields elsewhere.
            let pointer = Field::loaded_as(func, field.record).map(|pointer| pointer.offset);
            let (base, length) = (field.offset, field.offset.wrapping_add(BASE_TO_LENGTH));
            for &region in &memories {
                let heap = Self { region, context: VMCTX, pointer, base, length };
                if heap.loads_base(func, value).is_some() && !heaps.contains(&heap) {
                    heaps.push(heap);
                }
            }
        }
        heaps
    }

    /// If `value` is a load of this heap's base, the flags of that load.
    pub(crate) fn loads_base(self, func: &Function, value: Value) -> Option<MemFlagsData> {
        let field = Field::loaded_as(func, value).filter(|field| field.offset == self.base)?;
        let context = match self.pointer {
            Some(offset) => Field::loaded_as(func, field.record).filter(|it| it.offset == offset)?.record,
            None => field.record,
        };
        (Some(context) == self.context(func)).then_some(field.flags)
    }

    fn context(self, func: &Function) -> Option<Value> {
        let params = func.dfg.block_params(func.layout.entry_block()?);
        params.get(self.context).copied()
    }

    /// Loads the field at `offset`, in a function that loads this heap's base somewhere.
    pub(crate) fn load(self, cursor: &mut FuncCursor<'_>, flags: MemFlagsData, offset: i32) -> Value {
        let mut record = self.context(cursor.func).expect("the base is loaded through it");
        if let Some(pointer) = self.pointer {
            record = cursor.ins().load(types::I64, MemFlagsData::new().with_notrap(), record, pointer);
        }
        cursor.ins().load(types::I64, flags, record, offset)
    }
}

/// A load of 64 bits from a constant offset.
struct Field {
    record: Value,
    offset: i32,
    flags: MemFlagsData,
}

impl Field {
    fn loaded_as(func: &Function, value: Value) -> Option<Self> {
        let dfg = &func.dfg;
        let data = dfg.insts[dfg.value_def(value).inst()?];
        let InstructionData::Load { opcode: Opcode::Load, arg, offset, .. } = data else { return None };
        let field =
            Self { record: dfg.resolve_aliases(arg), offset: offset.into(), flags: data.memflags_data(dfg)? };
        (dfg.value_type(value) == types::I64).then_some(field)
    }
}
