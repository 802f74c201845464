//! Allocating objects, arrays, strings and stack traces.

mod arrays;
mod backtrace;
mod chunks;
mod objects;
mod strings;

pub use arrays::{collect_array, copy_array, new_array_from, new_byte_array};
pub(crate) use backtrace::unconstructed_error;
pub use backtrace::{BACKTRACE, Backtrace, DEPTH, fill_in_stack_trace, max_trace_depth};
pub use chunks::{CHUNK, CHUNK_ARRAYS};
pub(crate) use chunks::{CONTINUATION, Chunk, freeze, prepare_to_yield};
pub(crate) use objects::{allocate_pinned, format_object};
pub use objects::{new_array, new_array_of, new_multi_array, new_object, new_primitive_array, try_allocate};
pub(crate) use strings::INTERNED;
pub use strings::{intern, intern_mutf8, is_interned, new_string, new_string_mutf8, new_string_utf16};
