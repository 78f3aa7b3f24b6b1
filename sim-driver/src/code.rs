//! The files of the code objects that are loaded, which have the lines of source and the names of
//! arguments.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyroc_checker::DebugInfo;
use anyroc_code_object::CodeObject;
use anyroc_support::lock;

use crate::fields::contains;

pub struct Code {
    pub debug_info: DebugInfo,
    /// Without the checker, only a file with lines is of any use.
    keeps_all: bool,
    /// By the device address of their address 0.
    objects: Mutex<BTreeMap<u64, Arc<Object>>>,
}

struct Object {
    executable: u64,
    file: Arc<[u8]>,
    parsed: OnceLock<Option<CodeObject>>,
}

impl Code {
    pub fn new(keeps_all: bool) -> Self {
        Self {
            debug_info: DebugInfo::default(),
            keeps_all,
            objects: Mutex::default(),
        }
    }

    pub fn load(&self, executable: u64, base: u64, file: &[u8]) {
        let is_kept = self.keeps_all || contains(file, ".debug_line");
        let file = Arc::<[u8]>::from(if is_kept { file } else { &[] });
        self.debug_info.loaded(base, Arc::clone(&file));
        let object = Object {
            executable,
            file,
            parsed: OnceLock::new(),
        };
        lock(&self.objects).insert(base, Arc::new(object));
    }

    /// Forgets the objects of the executables that `is_gone` names.
    pub fn unload(&self, is_gone: impl Fn(u64) -> bool) {
        lock(&self.objects).retain(|&base, object| {
            let stays = !is_gone(object.executable);
            if !stays {
                self.debug_info.unloaded(base);
            }
            stays
        });
    }

    /// The object that holds the kernel descriptor at `address`.
    pub fn object_at(&self, address: u64) -> Option<CodeObject> {
        let object = Arc::clone(lock(&self.objects).range(..=address).next_back()?.1);
        let parse = || CodeObject::parse(&*object.file).ok();
        object.parsed.get_or_init(parse).clone()
    }
}
