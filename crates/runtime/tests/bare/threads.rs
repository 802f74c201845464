//! Stopping one thread, and walking a stack that cannot be trusted.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc;

use jvm_classfile::access;
use jvm_runtime::thread::BrokenStack;
use jvm_runtime::{Global, KnownClass, Load, call, library};

use crate::attach;
use crate::support::{define, new_class};

#[test]
fn a_handshake_holds_one_thread_while_another_runs() {
    static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
    static STEPS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let (sender, receiver) = mpsc::channel();
    let workers = STEPS.each_ref().map(|steps| {
        let sender = sender.clone();
        std::thread::spawn(move || {
            let thread = &mut *attach();
            let group = GROUP.allocate(thread).unwrap();
            library::create_thread_object(thread, Some("worker"), Some(group), true).unwrap();
            sender.send((steps, Global::strong(thread.object()))).unwrap();
            while !IS_DONE.load(SeqCst) {
                steps.fetch_add(1, SeqCst);
                thread.poll();
                std::thread::yield_now();
            }
        })
    });

    let thread = &mut *attach();
    let [(held, target), (free, _other)] = thread.aside(|| [(); 2].map(|()| receiver.recv().unwrap()));
    let target = thread.local_of(&target).unwrap();
    let has_stood_still = thread.handshake(target, |own, stopped| {
        assert!(stopped.object() == Some(own.obj(target)));
        let (before, goal) = (held.load(SeqCst), free.load(SeqCst) + 1000);
        while free.load(SeqCst) < goal {
            std::thread::yield_now();
        }
        held.load(SeqCst) == before
    });
    assert_eq!(has_stood_still, Some(true));

    IS_DONE.store(true, SeqCst);
    thread.aside(|| workers.map(|worker| worker.join().unwrap()));
    assert_eq!(thread.handshake(target, |_, _| ()), None);
}

#[test]
fn an_interrupted_walk_gives_the_frames_or_fails_once() {
    let thread = &mut *attach();
    let mut class = new_class("Walked");
    class.add_method(access::STATIC | access::NATIVE, "walk", "()I", None).unwrap();
    let method = define(thread, &class).method(0).unwrap();
    call::bind_native(
        method,
        Some(call::Binding::new(|thread, arguments| {
            let walk = |frame_pointer| -> Vec<_> {
                thread.interrupted_activations(frame_pointer).map(|frame| frame.map(|it| it.method)).collect()
            };
            assert_eq!(walk(None), [Ok(arguments.method())]);
            let misaligned = (&raw const arguments).addr() + 1;
            for wild in [0, 4096, misaligned, usize::MAX - 7] {
                assert_eq!(walk(Some(wild)), [Err(BrokenStack)]);
            }
            Ok(7)
        })),
    );
    assert_eq!(call::exactly(thread, method, &[]).unwrap().int(), Some(7));
}
