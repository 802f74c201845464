//! Which `main` method the launcher's helper has chosen.

use crate::base::MainChoice;
use crate::meta::LAUNCHER_HELPER;
use crate::{KnownField, Load, Result, Thread, release};

/// The form of a program's `main` method (JLS §12.1.4).
#[derive(Clone, Copy)]
pub struct MainMethod {
    pub is_static: bool,
    pub takes_arguments: bool,
}

pub fn chosen_main_method(thread: &mut Thread) -> Result<MainMethod> {
    match release().main_choice {
        MainChoice::None => Ok(MainMethod { is_static: true, takes_arguments: true }),
        MainChoice::Bits => from_bits(thread),
        MainChoice::Fields => from_fields(thread),
    }
}

fn from_bits(thread: &mut Thread) -> Result<MainMethod> {
    static TYPE: KnownField<i32> = KnownField::new(&LAUNCHER_HELPER, "mainType");
    static NO_ARGUMENTS: KnownField<i32> = KnownField::new(&LAUNCHER_HELPER, "MAIN_WITHOUT_ARGS");
    static INSTANCE: KnownField<i32> = KnownField::new(&LAUNCHER_HELPER, "MAIN_NONSTATIC");
    let launcher = LAUNCHER_HELPER.load(thread)?;
    let launcher = thread.mirror_obj(launcher);
    let lacks = |flag| launcher.get(&TYPE) & launcher.get(flag) == 0;
    Ok(MainMethod { is_static: lacks(&INSTANCE), takes_arguments: lacks(&NO_ARGUMENTS) })
}

fn from_fields(thread: &mut Thread) -> Result<MainMethod> {
    static IS_STATIC: KnownField<u8> = KnownField::new(&LAUNCHER_HELPER, "isStaticMain");
    static NO_ARGUMENTS: KnownField<u8> = KnownField::new(&LAUNCHER_HELPER, "noArgMain");
    let launcher = LAUNCHER_HELPER.load(thread)?;
    let launcher = thread.mirror_obj(launcher);
    Ok(MainMethod { is_static: launcher.get(&IS_STATIC) != 0, takes_arguments: launcher.get(&NO_ARGUMENTS) == 0 })
}
