//! The types that a flag can have.

use std::fmt;

use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagKind {
    /// `-XX:+Name` or `-XX:-Name`
    Switch,
    Integer,
    Decimal,
    Text,
}

/// A flag's value, as tools are shown it.
#[derive(Clone, PartialEq, Debug)]
pub enum Setting {
    Switch(bool),
    Number(i64),
    Decimal(f64),
    Text(String),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setting::Switch(on) => on.fmt(f),
            Setting::Number(number) => number.fmt(f),
            Setting::Decimal(number) => f.pad(&format!("{number:.6}")),
            Setting::Text(text) => text.fmt(f),
        }
    }
}

impl Setting {
    pub(super) fn kind(&self) -> FlagKind {
        match self {
            Setting::Switch(_) => FlagKind::Switch,
            Setting::Number(_) => FlagKind::Integer,
            Setting::Decimal(_) => FlagKind::Decimal,
            Setting::Text(_) => FlagKind::Text,
        }
    }
}

pub(super) trait FlagValue {
    /// Takes what follows the `=`, or `true` or `false`. `None` means that it is malformed.
    fn assign(&mut self, text: &str) -> Option<()>;

    fn setting(&self) -> Setting;

    /// What HotSpot calls the type.
    fn c_type(&self) -> &'static str;

    fn as_live(&self) -> Option<&dyn Changeable> {
        None
    }
}

pub(super) trait Changeable {
    fn change(&self, text: &str) -> Option<()>;

    fn has_changed(&self) -> bool;
}

macro_rules! plain_values {
    ($($type:ty, $c_type:literal, $parse:expr, $show:expr;)*) => {$(
        impl FlagValue for $type {
            fn assign(&mut self, text: &str) -> Option<()> {
                let parse: fn(&str) -> Option<Self> = $parse;
                *self = parse(text)?;
                Some(())
            }

            fn setting(&self) -> Setting {
                let show: fn(&Self) -> Setting = $show;
                show(self)
            }

            fn c_type(&self) -> &'static str {
                $c_type
            }
        }
    )*};
}

plain_values! {
    bool, "bool", parse_switch, |&on| Setting::Switch(on);
    usize, "size_t", parse_size, |&size| Setting::Number(size as i64);
    u64, "uintx", |text| parse_size(text).map(|size| size as u64), |&number| Setting::Number(number as i64);
    u32, "uint", |text| parse_size(text)?.try_into().ok(), |&number| Setting::Number(number.into());
    i64, "intx", parse_signed, |&number| Setting::Number(number);
    i32, "int", |text| parse_signed(text)?.try_into().ok(), |&number| Setting::Number(number.into());
    GzipLevel, "intx", |text| text.parse().ok().filter(|&level| level <= 9).map(GzipLevel), |level| Setting::Number(level.0.into());
    f64, "double", parse_decimal, |&number| Setting::Decimal(number);
    String, "ccstr", |text| Some(text.into()), |text| Setting::Text(text.clone());
}

fn parse_switch(text: &str) -> Option<bool> {
    match text {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn parse_decimal(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).or_else(|| Some(parse_signed(text)? as f64))
}

fn parse_signed(text: &str) -> Option<i64> {
    let magnitude = i64::try_from(parse_size(text.strip_prefix('-').unwrap_or(text))?).ok()?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A decimal or `0x` number, with an optional `k`, `m`, `g` or `t` in either case.
pub fn parse_size(text: &str) -> Option<usize> {
    let unit = text.bytes().last().and_then(|last| b"kmgt".iter().position(|&unit| unit == last.to_ascii_lowercase()));
    let number = &text[..text.len() - usize::from(unit.is_some())];
    let (digits, radix) = number.strip_prefix("0x").map_or((number, 10), |digits| (digits, 16));
    let number = usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    number.checked_mul(1 << unit.map_or(0, |unit| 10 * (unit + 1)))
}

/// Shell commands. Each time that the flag is given adds a line.
#[derive(Default)]
pub struct Commands(pub String);

impl FlagValue for Commands {
    fn assign(&mut self, text: &str) -> Option<()> {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.0 += text;
        Some(())
    }

    fn setting(&self) -> Setting {
        self.0.setting()
    }

    fn c_type(&self) -> &'static str {
        "ccstrlist"
    }
}

/// From 1 to 9, or zero for no compression.
#[derive(Clone, Copy)]
pub struct GzipLevel(pub u8);

/// A value that tools may change while the VM runs.
pub struct Live<T> {
    initial: T,
    changed: Mutex<Option<T>>,
}

impl<T: Clone> Live<T> {
    pub fn new(initial: T) -> Live<T> {
        Live { initial, changed: Mutex::new(None) }
    }

    pub fn get(&self) -> T {
        self.changed.lock().as_ref().unwrap_or(&self.initial).clone()
    }

    pub fn set(&self, value: T) {
        *self.changed.lock() = Some(value);
    }
}

impl<T: FlagValue + Clone> FlagValue for Live<T> {
    fn assign(&mut self, text: &str) -> Option<()> {
        self.initial.assign(text)
    }

    fn setting(&self) -> Setting {
        self.get().setting()
    }

    fn c_type(&self) -> &'static str {
        self.initial.c_type()
    }

    fn as_live(&self) -> Option<&dyn Changeable> {
        Some(self)
    }
}

impl<T: FlagValue + Clone> Changeable for Live<T> {
    fn change(&self, text: &str) -> Option<()> {
        let mut value = self.get();
        value.assign(text).map(|()| self.set(value))
    }

    fn has_changed(&self) -> bool {
        self.changed.lock().is_some()
    }
}
