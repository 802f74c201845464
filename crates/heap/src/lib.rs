//! Internal to jvm: object layout, allocation and the collector.
