//! Shields work from the floating-point mode of the thread that asks for it.
//!
//! An application may flush denormals to zero, change the rounding direction or unmask exceptions.
//! A thread passes that mode on to every thread that it starts, including those of a driver that
//! runs kernels on the CPU.

/// Runs `work` with rounding to nearest, denormals kept and all exceptions masked, and then puts the
/// thread's own mode back. Threads that `work` starts keep the default mode.
pub fn with_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    // The call stops the compiler from moving arithmetic across the changes of mode.
    #[inline(never)]
    fn call<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let _restored_on_drop = SavedMode::replace_with_default();
    call(work)
}

#[cfg(target_arch = "x86_64")]
use x86_64::SavedMode;

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use std::arch::asm;

    const DEFAULT_MXCSR: u32 = 0x1f80;
    /// These bits record which exceptions have occurred, and do not affect results.
    const MXCSR_STATUS: u32 = 0x3f;
    const DEFAULT_X87_CONTROL: u16 = if cfg!(windows) { 0x27f } else { 0x37f };

    pub(super) struct SavedMode {
        mxcsr: u32,
        x87_environment: [u32; 7],
    }

    impl SavedMode {
        /// Returns `None` if the mode is the default already.
        pub(super) fn replace_with_default() -> Option<Self> {
            let (mut mxcsr, mut x87_control, mut x87_environment) = (0u32, 0u16, [0u32; 7]);
            // SAFETY: each instruction gets a place of the size that it writes.
            unsafe {
                asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut mxcsr, in(reg) &raw mut x87_control);
            }
            if mxcsr & !MXCSR_STATUS == DEFAULT_MXCSR && x87_control == DEFAULT_X87_CONTROL {
                return None;
            }
            // SAFETY: as above, and the new mode is the one that Rust assumes.
            unsafe {
                asm!(
                    "fnstenv [{}]",
                    "fldcw [{}]",
                    "ldmxcsr [{}]",
                    in(reg) &raw mut x87_environment,
                    in(reg) &DEFAULT_X87_CONTROL,
                    in(reg) &DEFAULT_MXCSR,
                );
            }
            Some(Self {
                mxcsr,
                x87_environment,
            })
        }
    }

    impl Drop for SavedMode {
        fn drop(&mut self) {
            // SAFETY: both values were read from this thread's registers.
            unsafe {
                asm!("fldenv [{}]", "ldmxcsr [{}]", in(reg) &self.x87_environment, in(reg) &self.mxcsr);
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
use aarch64::SavedMode;

#[cfg(target_arch = "aarch64")]
mod aarch64 {
    use std::arch::asm;

    pub(super) struct SavedMode(u64);

    impl SavedMode {
        pub(super) fn replace_with_default() -> Self {
            let saved;
            // SAFETY: zero is the mode that Rust assumes.
            unsafe { asm!("mrs {}, fpcr", "msr fpcr, xzr", out(reg) saved) };
            Self(saved)
        }
    }

    impl Drop for SavedMode {
        fn drop(&mut self) {
            // SAFETY: the value was read from this thread's register.
            unsafe { asm!("msr fpcr, {}", in(reg) self.0) };
        }
    }
}

/// On other processors the mode is left as it is.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
struct SavedMode;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl SavedMode {
    fn replace_with_default() -> Self {
        Self
    }
}
