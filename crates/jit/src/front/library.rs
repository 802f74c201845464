//! Calls of the kernels that stand in for library methods, and the cases that need no call.

use jvm_heap::layout::ELEMENTS_OFFSET;

use super::intrinsics::{Outcome, USUAL};
use super::{Builder, MALFORMED, Step, mem_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Class, LONGEST_COPY, Method, MethodKind, Trap};
use crate::leaves::Kernel;

/// The longest array of characters that is copied to a string by a kernel. Its bytes are sure to fit in an array.
const MAX_CHARS: i32 = 1 << 29;

fn kernel_of(method: Method) -> Option<Kernel> {
    let class = Some(method.class()).filter(|class| class.is_boot())?;
    let kernel = Kernel::of(class.name(), method.name(), method.descriptor())?;
    (!kernel.is_native() || method.kind() == MethodKind::Native).then_some(kernel)
}

impl Builder<'_, '_> {
    /// Makes the method that is being compiled try its own kernel first, for callers that are interpreted or dispatch.
    pub(super) fn enter_kernel(&mut self, method: Method, args: &[Value]) -> Step {
        let Some(kernel) = kernel_of(method) else { return Ok(()) };
        let answer = self.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(kernel)), Ty::Long, args));
        let is_refused = Relation::Lt.of(answer, self.editor.graph.long(0));
        let refused = self.fork(is_refused, 0.5);
        self.arm(refused.no, &mut Vec::new(), |this| {
            let result = this.result_of(method, args, answer);
            Err(this.end(Node::new(Op::Return, Ty::Void, result.as_slice())))
        })?;
        self.enter(refused.yes)
    }

    pub(super) fn library_kernel(&mut self, method: Method, args: &[Value]) -> Outcome {
        let class = method.class();
        let like = |descriptor: &[u8]| Kernel::of(class.name(), method.name(), descriptor);
        match (class.name(), method.name(), args, kernel_of(method)) {
            (b"java/lang/System", b"arraycopy", &[from, start, to, at, count], Some(_))
                if let Some(element) = self.primitive_element(from)
                    && self.primitive_element(to) == Some(element)
                    && !self.has_failed() =>
            {
                self.check_range(from, start, count)?;
                self.check_range(to, at, count)?;
                let copy = |this: &mut Self| {
                    this.checkpoint = None;
                    this.copy_elements([from, start, to, at, count]);
                    Ok(None)
                };
                self.unless_long(count, method, args, copy)?;
                Ok(Some(count))
            }
            (b"jdk/internal/misc/Unsafe", b"copyMemory", &[_, from, _, to, ..], Some(_))
                if self.is_plain_memory(from) && self.is_plain_memory(to) =>
            {
                self.call_kernel(like(b"([BJ[BJJ)V").ok_or(MALFORMED)?, args, method, args)
            }
            (b"java/lang/String", b"encodeUTF8_UTF16", &[chars, _], None) if method.descriptor() == b"([BZ)[B" => {
                let Some((measure, encode)) = like(b"([B)I").zip(like(b"([B[B)V")) else { return Ok(None) };
                self.try_kernel(measure, &[chars], method, args, |this, size| {
                    let (size, class) =
                        (this.editor.convert(Ty::Int, size), this.knowledge.primitive_array(BasicType::Byte));
                    let bytes = this.new_array(class, size)?;
                    this.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(encode)), Ty::Long, &[chars, bytes]));
                    Ok(Some(bytes))
                })
            }
            (b"java/lang/StringLatin1", b"equals", &[a, b], Some(kernel)) if !self.has_failed() => {
                self.equal_texts([a, b], 0, |this| this.call_kernel(kernel, args, method, args))
            }
            (b"java/lang/StringLatin1", b"compareTo", &[a, b], Some(kernel)) if !self.has_failed() => {
                self.compare_texts([a, b], 0, Mem::U8, |this| this.call_kernel(kernel, args, method, args))
            }
            (b"java/lang/StringUTF16", b"compareTo", &[a, b], Some(kernel)) if !self.has_failed() => {
                self.compare_texts([a, b], 0, Mem::U16, |this| this.call_kernel(kernel, args, method, args))
            }
            (b"java/lang/String", b"equals" | b"compareTo", &[_, _], None) => self.string_of_chars(method, args),
            (b"java/lang/StringUTF16", b"toBytes", &[chars, start, length], None) if !self.has_failed() => {
                let max = self.editor.graph.int(MAX_CHARS);
                self.guard(Relation::Below.of(length, max), Reason::Check)?;
                let size = self.editor.binary_const(Binary::Shl, length, 1);
                let bytes = self.knowledge.primitive_array(BasicType::Byte);
                let bytes = self.new_array(bytes, size)?;
                self.call_kernel(like(b"([CII[B)[B").ok_or(MALFORMED)?, &[chars, start, length, bytes], method, args)
            }
            (_, b"implMultiplyToLen", &[x, x_len, y, y_len, product], Some(kernel)) => {
                if self.has_failed() {
                    return Ok(None);
                }
                let length = self.editor.binary(Binary::Add, x_len, y_len);
                let product = self.ints_for(product, length)?.ok_or(MALFORMED)?;
                self.call_kernel(kernel, &[x, x_len, y, y_len, product], method, args)
            }
            (.., Some(kernel)) => self.call_kernel(kernel, args, method, args),
            _ => Ok(None),
        }
    }

    /// Calls the kernel with `operands`, and if it refuses, `method` with `args`.
    fn call_kernel(&mut self, kernel: Kernel, operands: &[Value], method: Method, args: &[Value]) -> Outcome {
        self.try_kernel(kernel, operands, method, args, |this, answer| Ok(this.result_of(method, operands, answer)))
    }

    fn result_of(&mut self, method: Method, operands: &[Value], answer: Value) -> Option<Value> {
        match method.return_type() {
            BasicType::Void => None,
            BasicType::Reference => operands.iter().copied().rfind(|&arg| self.editor.graph[arg].ty == Ty::Ref),
            narrow => {
                let result = self.editor.convert(Ty::Int, answer);
                self.editor.refine(result, Stamp::loaded(mem_of(narrow)));
                Some(result)
            }
        }
    }

    /// The same, where `finish` makes the result from the kernel's answer.
    fn try_kernel(
        &mut self,
        kernel: Kernel,
        operands: &[Value],
        method: Method,
        args: &[Value],
        finish: impl FnOnce(&mut Self, Value) -> Outcome,
    ) -> Outcome {
        // What a kernel wrote before it refused must not be seen by instructions that the interpreter repeats.
        let forget_checkpoint =
            |this: &mut Self| this.checkpoint = this.checkpoint.filter(|_| kernel.effect() == Effect::Vm);
        forget_checkpoint(self);
        let answer = self.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(kernel)), Ty::Long, operands));
        let refused = Relation::Lt.of(answer, self.editor.graph.long(0));
        let result = if self.has_failed() {
            self.if_else((refused, 1.0 - USUAL), |this| this.call_directly(method, args), |this| finish(this, answer))?
        } else {
            self.guard(!refused, Reason::Check)?;
            finish(self, answer)?
        };
        forget_checkpoint(self);
        Ok(result.or(Some(answer)))
    }

    fn primitive_element(&self, array: Value) -> Option<BasicType> {
        Class::of(self.editor.stamp(array).reference().class?).component()?.primitive()
    }

    /// Whether the base of an `Unsafe` access is sure to be null or a primitive array.
    fn is_plain_memory(&mut self, base: Value) -> bool {
        base == self.editor.graph.null() || self.primitive_element(base).is_some()
    }

    fn check_range(&mut self, array: Value, start: Value, count: Value) -> Step {
        let (length, zero) = (self.array_length(array)?, self.editor.graph.int(0));
        // The sum of two numbers that are not negative does not wrap when it is read as unsigned.
        let (signs, end) =
            (self.editor.binary(Binary::Or, start, count), self.editor.binary(Binary::Add, start, count));
        self.guard(!Relation::Lt.of(signs, zero), Reason::Check)?;
        self.guard(!Relation::Below.of(length, end), Reason::Check)
    }

    /// Makes a `copy` of `count` elements, unless a safepoint would wait too long for it. The native `method` polls.
    pub(super) fn unless_long(
        &mut self,
        count: Value,
        method: Method,
        args: &[Value],
        copy: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let is_long = Relation::Lt.of(self.editor.graph.int(LONGEST_COPY), count);
        if !self.may_speculate(Trap::Other) {
            return self.if_else((is_long, 1.0 - USUAL), |this| this.call_directly(method, args), copy);
        }
        self.guard(!is_long, Reason::LongLoop)?;
        copy(self)
    }

    /// `System.arraycopy` with arguments that it is known to accept.
    pub(super) fn copy_elements(&mut self, args @ [from, start, to, at, count]: [Value; 5]) -> Value {
        let Some(element) = self.primitive_element(to) else {
            return self.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(Kernel::COPY_ARRAY)), Ty::Long, &args));
        };
        let [start, at, size] = [(start, ELEMENTS_OFFSET), (at, ELEMENTS_OFFSET), (count, 0)].map(|(count, offset)| {
            let count = self.editor.convert(Ty::Long, count);
            let size = self.editor.binary_const(Binary::Shl, count, mem_of(element).log2_size().into());
            self.editor.binary_const(Binary::Add, size, offset as i64)
        });
        self.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(Kernel::COPY_BYTES)), Ty::Long, &[from, start, to, at, size]))
    }

    /// `given` if it is an array of at least that length, or else a new one.
    fn ints_for(&mut self, given: Value, length: Value) -> Outcome {
        let ints = self.knowledge.primitive_array(BasicType::Int);
        let allocate = |this: &mut Self| this.new_array(ints, length).map(Some);
        let is_null = (self.editor.is_zero(given), 0.5);
        self.if_else(is_null, allocate, |this| {
            let is_short = (Relation::Lt.of(this.editor.length(given), length), 0.1);
            this.if_else(is_short, allocate, |_| Ok(Some(given)))
        })
    }

    /// `equals` or `compareTo` of a string that holds a `char[]`.
    fn string_of_chars(&mut self, method: Method, args: &[Value]) -> Outcome {
        let (class, is_equals) = (method.class(), method.name() == b"equals");
        let field = class.declared_field(b"value").filter(|field| field.descriptor() == b"[C");
        let kernel = Kernel::of(class.name(), method.name(), if is_equals { b"([C[C)Z" } else { b"([C[C)I" });
        let (Some(field), Some(kernel), false) = (field, kernel, self.has_failed()) else { return Ok(None) };
        let compare = |this: &mut Self| {
            let texts = [this.load_field(args[0], field), this.load_field(args[1], field)];
            let call = |this: &mut Self| this.call_kernel(kernel, &texts, method, args);
            if is_equals { this.equal_texts(texts, 1, call) } else { this.compare_texts(texts, 1, Mem::U16, call) }
        };
        let is_string = Relation::InstanceOf.of(args[1], self.class(class));
        if !is_equals {
            self.guard(is_string, Reason::Check)?;
            return compare(self);
        }
        let (no, yes) = (self.editor.graph.int(0), self.editor.graph.int(1));
        self.if_else(
            (Relation::Eq.of(args[0], args[1]), 0.3),
            |_| Ok(Some(yes)),
            |this| this.if_else((is_string, 0.9), compare, |_| Ok(Some(no))),
        )
    }

    /// Compares up to 16 bytes as two words. The arrays' elements have `1 << shift` bytes.
    fn equal_texts(&mut self, texts: [Value; 2], shift: i64, call: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let lengths = [self.array_length(texts[0])?, self.array_length(texts[1])?];
        let length = if self.editor.graph.as_const(lengths[1]).is_some() { lengths[1] } else { lengths[0] };
        let compare_words = |this: &mut Self| {
            let length = this.editor.convert(Ty::Long, length);
            let size = this.editor.binary_const(Binary::Shl, length, shift);
            let beyond = this.editor.binary_const(Binary::Add, size, -8);
            let last = this.editor.binary_const(Binary::Max, beyond, 0);
            let (first, zero) = (this.editor.graph.long(0), this.editor.graph.long(0));
            let [head, tail] = [first, last].map(|offset| {
                let [a, b] = this.load_both(texts, offset, Mem::I64);
                this.editor.binary(Binary::Xor, a, b)
            });
            // What follows a text of less than a word is shifted out.
            let padding = this.editor.binary(Binary::Sub, last, beyond);
            let padding = this.editor.convert(Ty::Int, padding);
            let padding = this.editor.binary_const(Binary::Shl, padding, 3);
            let differences = this.editor.binary(Binary::Or, head, tail);
            let differences = this.editor.binary(Binary::Shl, differences, padding);
            Ok(Some(this.editor.test(Relation::Eq.of(differences, zero))))
        };
        let compare = |this: &mut Self| {
            let last = this.editor.binary_const(Binary::Add, length, -1);
            let is_short = Relation::Below.of(last, this.editor.graph.int(16 >> shift));
            this.if_else((is_short, 0.8), compare_words, call)
        };
        self.if_else((Relation::Eq.of(lengths[0], lengths[1]), 0.5), compare, |this| Ok(Some(this.editor.graph.int(0))))
    }

    /// Orders texts that differ in their first words. The arrays' elements have `1 << shift` bytes.
    fn compare_texts(
        &mut self,
        texts: [Value; 2],
        shift: i64,
        unit: Mem,
        call: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let lengths = [self.array_length(texts[0])?, self.array_length(texts[1])?];
        let common = self.editor.binary(Binary::Min, lengths[0], lengths[1]);
        let (mut exits, is_empty) = (Vec::new(), self.editor.is_zero(common));
        let empty = self.fork(is_empty, 0.01);
        self.arm(empty.yes, &mut exits, |this| {
            let difference = this.editor.binary(Binary::Sub, lengths[0], lengths[1]);
            Ok(Some(this.editor.binary_const(Binary::Shr, difference, i64::from(unit.log2_size()) - shift)))
        })?;
        self.arm(empty.no, &mut exits, |this| {
            let first = this.editor.graph.long(0);
            let [a, b] = this.load_both(texts, first, Mem::I64);
            let differences = this.editor.binary(Binary::Xor, a, b);
            let bit = this.editor.unary(Unary::TrailingZeros, Ty::Int, differences);
            let index = this.editor.binary_const(Binary::Ushr, bit, 3 + shift);
            let limit = this.editor.binary_const(Binary::Min, common, 8 >> shift);
            let subtract = |this: &mut Self| {
                let byte = this.editor.binary_const(Binary::Ushr, bit, 3);
                let byte = this.editor.binary_const(Binary::And, byte, -1 << unit.log2_size());
                let offset = this.editor.convert(Ty::Long, byte);
                let [a, b] = this.load_both(texts, offset, unit);
                Ok(Some(this.editor.binary(Binary::Sub, a, b)))
            };
            this.if_else((Relation::Below.of(index, limit), 0.8), subtract, call)
        })?;
        self.join(exits)
    }

    /// Loads at an offset among each array's elements. A word may reach into the padding, which makes whole words of them.
    fn load_both(&mut self, arrays: [Value; 2], offset: Value, mem: Mem) -> [Value; 2] {
        let offset = self.editor.binary_const(Binary::Add, offset, ELEMENTS_OFFSET as i64);
        arrays.map(|array| self.editor.load(Access::plain(Place::Raw, mem), &[array, offset]))
    }
}
