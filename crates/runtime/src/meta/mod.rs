//! The records of classes, methods and fields, which the engines read with plain loads.

mod annotations;
mod class;
mod create;
mod dispatch;
mod field;
mod ids;
mod known;
mod loaded;
mod method;
mod modifiers;
mod profile;
mod side_tables;
mod space;
mod subtypes;
mod versions;

pub use annotations::{Annotation, METHOD_ACCESSOR};
pub use class::{Class, ClassRef, Fingerprint};
pub(crate) use create::{RecordPlan, free_record};
pub use dispatch::INTERFACE_TABLE_OFFSET;
pub use field::{Field, FieldRef};
pub use ids::MemberId;
pub(crate) use ids::revoke_ids;
pub use known::{CLASS, CLASS_LOADER, KnownClass, MODULE, OBJECT, REFERENCE, STRING, SYSTEM, THREAD, THROWABLE};
pub(crate) use known::{CLONEABLE, LAUNCHER_HELPER, THREAD_GROUP};
pub(crate) use loaded::{CLASSES, MIRROR_CLASS, statics_offset};
pub use loaded::{
    Running, Volume, all_classes, metadata_used, primitive_array_class, primitive_class, unloaded_count, volumes,
};
pub use method::{Linker, Method, MethodKind, MethodRef};
pub use profile::{Outline, Profile, Site, SiteCounts, Trap};
pub(crate) use side_tables::Tables;
pub use side_tables::{PerClass, PerMethod, SideTable};
pub(crate) use space::{
    allocate_record, allocate_record_at, claim_records, count_prepared_record, reserve_records, runs_of_records,
};
pub use space::{bytes_of_records, capacity_for_records, layout_of_records};
pub use subtypes::{
    DEPTH_OFFSET, DISPLAY_DEPTH, DISPLAY_OFFSET, PROBE_MULTIPLIER, PROBE_SHIFT, SECONDARY_MASK_OFFSET,
    SECONDARY_OFFSET, SubtypeTest, probe_hash,
};
pub(crate) use versions::Version;
