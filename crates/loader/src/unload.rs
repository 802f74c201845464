//! Forgetting classes and loaders (JLS §12.7).

use std::mem::take;
use std::sync::atomic::Ordering;

use crate::{Class, Event, Loader, Registry};

impl Registry {
    /// Forgets classes and loaders that the embedder has found unreachable. Their memory goes with their last handle.
    ///
    /// A loader takes all of its classes and modules with it, and a class its array classes, whether or not they are
    /// listed. No thread may be using any of them. The cost is in proportion to what dies.
    pub fn unload(&self, dead_classes: &[Class], dead_loaders: &[Loader]) {
        for class in dead_classes {
            self.unload_class(class);
        }
        for loader in dead_loaders.iter().filter(|loader| !loader.is_boot()) {
            self.unload_loader(loader);
        }
    }

    fn unload_class(&self, class: &Class) {
        if class.0.life.unloaded.swap(true, Ordering::Relaxed) {
            return;
        }
        drop_arrays(class);
        if let Some(component) = class.component() {
            component.0.life.array.lock().take_if(|array| array == class);
            return;
        }
        let definer = class.loader();
        let published = if class.is_hidden() {
            definer.0.classes.write().hidden.remove(class)
        } else {
            let initiators: Vec<_> = definer.0.initiators.lock().values().filter_map(|weak| weak.upgrade()).collect();
            for initiator in initiators {
                forget(&Loader(initiator), class);
            }
            forget(definer, class)
        };
        if published {
            self.emit(Event::Unloaded { class });
        }
    }

    fn unload_loader(&self, loader: &Loader) {
        if self.loaders.remove(&loader.id()).is_none() {
            return;
        }
        for class in loader.defined_classes() {
            self.unload_class(&class);
        }
        self.constraints.lock().remove(loader);
        release(loader);
        self.emit(Event::LoaderUnloaded { loader });
    }
}

impl Drop for Registry {
    /// Breaks the cycles between loaders and their classes, without events.
    fn drop(&mut self) {
        self.primitives.iter().for_each(drop_arrays);
        self.java_base.disconnect();
        for loader in self.loaders() {
            loader.defined_classes().iter().for_each(drop_arrays);
            release(&loader);
        }
    }
}

/// Removes `loader`'s record of `class`, if it has one.
fn forget(loader: &Loader, class: &Class) -> bool {
    loader.0.classes.write().initiated.remove(class)
}

fn drop_arrays(class: &Class) {
    let mut next = class.0.life.array.lock().take();
    while let Some(array) = next {
        next = array.0.life.array.lock().take();
    }
}

/// Drops everything that `loader` holds, and what other loaders and modules know of it.
fn release(loader: &Loader) {
    let classes = take(&mut *loader.0.classes.write());
    for class in classes.initiated.iter() {
        class.loader().0.initiators.lock().remove(&loader.id());
    }
    loader.0.initiators.lock().clear();
    let modules = take(&mut *loader.0.modules.write());
    for module in modules.named.iter().chain([loader.unnamed_module()]) {
        module.disconnect();
    }
}
