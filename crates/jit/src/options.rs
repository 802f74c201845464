//! The compiler's command-line options.

use jvm_runtime::MethodRef;

/// Settings for [`crate::Jit`]. A *pattern* selects the methods whose `package.Class::name` contains it.
#[derive(Clone, Debug)]
pub struct Options {
    /// `-XX:+PrintCompilation`: a line on standard output for each compilation.
    pub print_compilation: bool,
    /// `-XX:PrintIR=PATTERN`: the optimised IR and the machine code, on standard error.
    pub print_ir: Option<String>,
    /// `-XX:+PrintPasses`: with that, the IR after every pass.
    pub print_passes: bool,
    /// `-XX:+PerfMap`: name compiled code in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// `-XX:CompileOnly=PATTERN`
    pub only: Option<String>,
    /// `-XX:CompileExclude=PATTERN`
    pub exclude: Option<String>,
    /// `-XX:CompileLimit=N`: stop compiling after so many attempts.
    pub limit: u32,
    /// `-XX:CompileThreshold=N`: the calls that make a method hot. The other thresholds scale with it.
    pub threshold: u32,
    /// `-Xbatch`: compile on the thread that asks, which makes a run repeatable.
    pub batch: bool,
    /// `-XX:+VerifyCompilation`: run Cranelift's verifier.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            print_compilation: false,
            print_ir: None,
            print_passes: false,
            perf_map: false,
            only: None,
            exclude: None,
            limit: u32::MAX,
            threshold: 1000,
            batch: false,
            verify: false,
        }
    }
}

impl Options {
    /// Applies one command-line option, and returns whether it is a well-formed one of the compiler's.
    pub fn accept(&mut self, option: &str) -> bool {
        if option == "-Xbatch" {
            self.batch = true;
            return true;
        }
        let Some(option) = option.strip_prefix("-XX:") else { return false };
        match option.split_once('=') {
            Some(("PrintIR", pattern)) => self.print_ir = Some(pattern.into()),
            Some(("CompileOnly", pattern)) => self.only = Some(pattern.into()),
            Some(("CompileExclude", pattern)) => self.exclude = Some(pattern.into()),
            Some(("CompileLimit", number)) if let Ok(limit) = number.parse() => self.limit = limit,
            Some(("CompileThreshold", number)) if let Ok(threshold) = number.parse() => self.threshold = threshold,
            Some(_) => return false,
            None => {
                let Some((sign @ ("+" | "-"), name)) = option.split_at_checked(1) else { return false };
                let flag = match name {
                    "PrintCompilation" => &mut self.print_compilation,
                    "PrintPasses" => &mut self.print_passes,
                    "PerfMap" => &mut self.perf_map,
                    "VerifyCompilation" => &mut self.verify,
                    _ => return false,
                };
                *flag = sign == "+";
            }
        }
        true
    }

    pub(crate) fn allows(&self, method: MethodRef) -> bool {
        (self.only.is_none() || selects(&self.only, method)) && !selects(&self.exclude, method)
    }

    /// Whoever examines the compiler wants it to run.
    pub(crate) fn allows_saved(&self, method: MethodRef) -> bool {
        self.allows(method) && !self.prints(method) && !self.verify && self.limit == u32::MAX
    }

    pub(crate) fn prints(&self, method: MethodRef) -> bool {
        selects(&self.print_ir, method)
    }
}

fn selects(pattern: &Option<String>, method: MethodRef) -> bool {
    pattern.as_ref().is_some_and(|pattern| format!("{method:?}").contains(pattern))
}
