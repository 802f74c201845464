//! The back end: from our IR to Cranelift's, and on to machine code.
//!
//! Cranelift's own optimiser stays off. It would repeat our work, and it moves address arithmetic across safepoints.

mod access;
mod arithmetic;
mod calls;
mod conditions;
mod deopt;
mod homes;
mod layout;
mod locations;
mod lower;
mod memory;
mod positions;
mod slots;
mod vectors;

use std::cell::Cell;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_frontend::FunctionBuilderContext;
use jvm_archive::code::Address;
use jvm_runtime::code::{CallSite, DeoptPoint, Position, Scope};
use jvm_sys::vectors::Routine;

use crate::Bailout;
use crate::ir::{Graph, Helper, Leaf};
use crate::symbols::Symbols;
use crate::vectors::Vectors;

/// The runtime keeps a margin below the stack limit, of which one frame may take this much.
const MAX_FRAME_SIZE: u32 = 32 << 10;
/// Cranelift's buffers serve the thread's next compilation, unless they have held more instructions than this.
const MAX_KEPT_INSTRUCTIONS: usize = 10_000;

pub(crate) struct Backend {
    isa: OwnedTargetIsa,
}

pub(crate) struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    /// The offsets of 64-bit addresses that are still to be filled in.
    pub(crate) relocations: Vec<(u32, Address)>,
    pub(crate) sites: Vec<CallSite>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) positions: Vec<Position>,
    pub(crate) frame_size: u32,
    pub(crate) reference_offsets: Vec<u32>,
    pub(crate) deopt_points: Vec<DeoptPoint>,
    /// See [`jvm_runtime::code::Debugging`].
    pub(crate) views: Vec<(u32, DeoptPoint)>,
    pub(crate) buffer: u32,
    pub(crate) listing: Option<String>,
}

/// Something that compiled code calls or reads, and whose address is filled in later.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Target {
    Helper(Helper),
    /// The helper's entry that preserves every register.
    ColdHelper(Helper),
    Leaf(Leaf),
    /// The slot of this one of the compilation's constants.
    Constant(u32),
    /// This one of the graph's routines, which follows the code.
    Routine(u32),
}

impl Target {
    fn address(self) -> Option<Address> {
        Some(match self {
            Target::Helper(helper) => Address::function(helper.address(false)),
            Target::ColdHelper(helper) => Address::function(helper.address(true)),
            Target::Leaf(leaf) => Address::function(leaf.address()),
            Target::Constant(index) => Address::Constant(index),
            Target::Routine(_) => return None,
        })
    }
}

impl Backend {
    pub(crate) fn new(verify: bool) -> Result<Backend, Bailout> {
        let mut flags = settings::builder();
        let verify = if verify { "true" } else { "false" };
        for (name, value) in [
            ("opt_level", "none"),
            ("regalloc_algorithm", "backtracking"),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
            ("enable_verifier", verify),
        ] {
            flags.set(name, value).map_err(Bailout::backend)?;
        }
        let isa = cranelift_native::builder().map_err(Bailout::backend)?.finish(settings::Flags::new(flags));
        Ok(Backend { isa: isa.map_err(Bailout::backend)? })
    }

    pub(crate) fn compile(
        &self,
        graph: &Graph,
        symbols: &Symbols,
        vectors: Vectors,
        listing: bool,
    ) -> Result<MachineCode, Bailout> {
        thread_local!(static CONTEXT: Cell<Option<Context>> = const { Cell::new(None) });
        let mut context = CONTEXT.take().unwrap_or_else(Context::new);
        let code = self.compile_in(&mut context, graph, symbols, vectors, listing);
        if context.func.dfg.num_insts() <= MAX_KEPT_INSTRUCTIONS {
            context.clear();
            CONTEXT.set(Some(context));
        }
        code
    }

    fn compile_in(
        &self,
        context: &mut Context,
        graph: &Graph,
        symbols: &Symbols,
        vectors: Vectors,
        listing: bool,
    ) -> Result<MachineCode, Bailout> {
        let mut lowered =
            lower::lower(graph, symbols, &*self.isa, &mut context.func, &mut FunctionBuilderContext::new())?;
        context.set_disasm(listing);
        context
            .compile(&*self.isa, &mut ControlPlane::default())
            .map_err(|e| Bailout::backend(format!("{:?}", e.inner)))?;
        let code = context.take_compiled_code().expect("compilation succeeded");
        let frame = code.buffer.frame_layout().expect("every function has a frame");
        if frame.frame_to_fp_offset > MAX_FRAME_SIZE {
            return Err(Bailout::TooLarge("frame"));
        }

        let locations = code.buffer.get_srclocs_sorted();
        let hot_loop = locations.iter().find(|range| positions::starts_hot_loop(range.loc));
        let mut bytes = hot_loop.map_or_else(Vec::new, |range| layout::padding(range.start, code.buffer.alignment));
        let shift = bytes.len() as u32;
        bytes.extend(code.buffer.data());

        let mut relocations = Vec::new();
        for relocation in code.buffer.relocs() {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = &relocation.target else {
                return Err(Bailout::backend(format!("unexpected {relocation:?}")));
            };
            let at = shift + relocation.offset;
            match (relocation.kind, lowered.calls.targets[context.func.params.user_named_funcs()[*name].index as usize])
            {
                (Reloc::X86CallPCRel4 | Reloc::Arm64Call, Target::Routine(index)) => {
                    let routine = vectors.0.and_then(|unit| unit.assemble(&graph.routines[index as usize].0));
                    bytes.resize(bytes.len().next_multiple_of(Routine::ALIGNMENT), 0);
                    let distance = bytes.len() as i32 - at as i32;
                    jvm_sys::code::aim_call(&mut bytes[at as usize..], distance);
                    bytes.extend(routine.ok_or_else(|| Bailout::backend("a routine cannot be assembled"))?);
                }
                (Reloc::Abs8, target) if let Some(address) = target.address() => relocations.push((at, address)),
                _ => return Err(Bailout::backend(format!("unexpected {relocation:?}"))),
            }
        }

        // A call's source location is its index among the lowered sites.
        let (mut sites, mut reference_offsets, mut views) = (Vec::new(), Vec::new(), Vec::new());
        for call in code.buffer.call_sites() {
            let location = locations.get(locations.partition_point(|range| range.end < call.ret_addr));
            let location = location.filter(|range| range.start < call.ret_addr);
            let Some(site) = location.and_then(|range| lowered.calls.sites.get_mut(range.loc.bits() as usize)) else {
                continue;
            };
            let start = reference_offsets.len() as u32;
            reference_offsets.extend(site.slots.iter().map(|slot| frame.stackslots[lowered.area].offset + 8 * slot));
            let references = start..reference_offsets.len() as u32;
            sites.push(CallSite { return_offset: shift + call.ret_addr, scope: site.scope, references });
            views.extend(site.view.take().map(|view| (shift + call.ret_addr, view)));
        }
        let starts = locations.iter().map(|range| (shift + range.start, range.loc));
        Ok(MachineCode {
            bytes,
            relocations,
            sites,
            positions: positions::table(graph, &mut lowered.calls, starts),
            scopes: lowered.calls.scopes,
            frame_size: frame.frame_to_fp_offset,
            reference_offsets,
            deopt_points: lowered.deopt_points,
            views,
            buffer: frame.stackslots[lowered.area].offset,
            listing: code.vcode,
        })
    }
}
