//! Objects, through raw references. Nothing here allocates or collects.

mod arrays;
mod boxes;
mod global;
mod known_field;
mod lock_bits;
mod method_handles;
mod mirrors;
mod obj;
mod strings;

pub use arrays::{LONGEST_COPY, try_copy_array};
pub use boxes::{LOWEST_CACHED, box_cache};
pub(crate) use boxes::{WRAPPERS, cached_box};
pub use global::Global;
pub(crate) use known_field::{FIELD_HOLDER, THREAD_HOLDER};
pub use known_field::{FieldType, KnownField, Reference};
pub(crate) use method_handles::{CALL_SITE_TARGET, NATIVES, RESOLVED_HOLDER};
pub use method_handles::{
    FORM_ENTRY, HANDLE_FORM, LAMBDA_FORM, MEMBER_INDEX, MEMBER_METHOD, MEMBER_NAME, RESOLVED_METHOD_NAME,
    RESOLVED_TARGET,
};
pub(crate) use mirrors::{CLASS_DATA, COMPONENT_TYPE, MIRROR_MODULE};
pub use mirrors::{MIRROR_LOADER, PROTECTION_DOMAIN, SIGNERS, VM_CLASS};
pub use obj::{Obj, Primitive};
pub(crate) use strings::{CODER, Contents, LATIN1, UTF16, VALUE};
