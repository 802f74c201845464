//! Internal to jvm: threads, frames, handles, monitors, exceptions and linkage.
