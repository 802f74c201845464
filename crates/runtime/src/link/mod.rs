//! Loading, linking, resolving and redefining.

mod added;
mod archive;
mod bootstraps;
mod constants;
mod create;
mod define;
mod event_classes;
mod host;
mod linkers;
mod loaders;
mod method_handles;
mod package_access;
mod prepared;
mod quiet;
mod redefine;
mod resolve;
mod resolver;
mod verify;

pub use archive::{Archive, Author, Space, archive, install_archive};
pub(crate) use constants::visit_constants;
pub use constants::{CallTarget, Linked, constant_type, patch_constant, peek_constant, peek_dynamic, resolved_class};
pub(crate) use create::{create_class, create_missing_mirrors};
pub use define::{
    Definition, Hidden, array_class, class_for_descriptor, define_class, initialize, link_class, load_class,
    require_class,
};
pub use event_classes::{EVENT_METHODS, event_configuration_field, is_event_class};
pub use linkers::linker_method;
pub(crate) use loaders::LOADERS;
pub use loaders::{all_modules, loader_object, loader_of, module_object, module_of, tie_module};
pub use method_handles::{resolve_dynamic, resolved_method_name, set_call_site_target, set_member_method};
pub use package_access::check_package;
pub use prepared::{Prepared, Preparer, can_be_prepared, is_in_image};
pub(crate) use quiet::resolved_callee;
pub use quiet::{peek_call, peek_class, peek_field};
pub use redefine::{
    Redefinition, Refusal, expect_redefinition, is_redefinition_expected, redefine, resolve_added_method,
};
pub use resolve::{resolve_call, resolve_class, resolve_constant, resolve_field};
pub use resolver::FieldAccess;
