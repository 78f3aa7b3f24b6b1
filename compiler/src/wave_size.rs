//! The wave size for which a source is compiled, and how a compiler is told.

use crate::{Error, ErrorKind, Language, Result, Source, Target};
use anyroc_code_object::{Family, TargetId};
use std::borrow::Cow;

pub(crate) const WAVE64_OPTION: &str = "-mwavefrontsize64";
const DEFAULT_OPTION: &str = "-mno-wavefrontsize64";

/// HIP's shuffles take `ds_bpermute` to reach every lane. Where it reaches only half of them, this
/// option replaces it in HIP's headers: each lane that is wanted from the other half is read in turn.
const WHOLE_WAVE_PERMUTE: &str = "-D__builtin_amdgcn_ds_bpermute(at,x)=({\
    int __from = (at) >> 2 & 63, __own = (x), __result = __builtin_amdgcn_ds_bpermute(__from << 2, __own);\
    unsigned __lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));\
    for (unsigned long long __left = __builtin_amdgcn_uicmp((__from ^ __lane) & 32, 0, 33); __left;) {\
        int __next = __builtin_amdgcn_readlane(__from, __builtin_ctzll(__left));\
        int __found = __builtin_amdgcn_readlane(__own, __next);\
        __result = __from == __next ? __found : __result;\
        __left &= __builtin_amdgcn_uicmp(__from, __next, 33);\
    } __result; })";
/// The source itself gets the instruction as it is.
const END_OF_HEADERS: &str = "#undef __builtin_amdgcn_ds_bpermute\n";

impl Source {
    /// Compiles it for waves of this many lanes: 32 or 64. RDNA runs both, AMD's other GPUs run 64,
    /// and NVIDIA's run 32. A device that lacks the size gives
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice). Without this, the source gets the
    /// device's size. Assembly and LLVM IR say that for themselves, and take no other choice.
    pub fn wave_size(mut self, lanes: u32) -> Self {
        self.wave_size = Some(lanes);
        self
    }

    /// A copy that is for `lanes`, unless the source makes its own choice.
    #[doc(hidden)]
    pub fn with_default_wave_size(&self, lanes: u32) -> Self {
        let chooses = self.wave_size.is_some() || self.wave64_option().is_some();
        if chooses || self.spells_out_its_wave_size() {
            self.clone()
        } else {
            self.clone().wave_size(lanes)
        }
    }

    /// The size that it asks for, with [`wave_size`](Self::wave_size) or with the compiler's option.
    #[doc(hidden)]
    pub fn wanted_wave_size(&self) -> Option<u32> {
        self.wave_size.or(self.asks_for_wave64().then_some(64))
    }

    fn spells_out_its_wave_size(&self) -> bool {
        matches!(self.language, Language::Assembly | Language::LlvmIr)
    }

    /// What the last option on the matter says.
    fn wave64_option(&self) -> Option<bool> {
        let mut options = self.options.iter().map(String::as_str);
        let last = options.rfind(|option| [WAVE64_OPTION, DEFAULT_OPTION].contains(option));
        last.map(|option| option == WAVE64_OPTION)
    }

    pub(crate) fn asks_for_wave64(&self) -> bool {
        self.wave64_option() == Some(true)
    }

    pub(crate) fn wave_size_mistake(&self) -> Option<String> {
        let lanes = self.wave_size?;
        if ![32, 64].contains(&lanes) {
            Some(format!("a wave has 32 or 64 lanes, not {lanes}"))
        } else if self.spells_out_its_wave_size() {
            Some(format!(
                "{} spells out its own wave size, so it takes no choice of one",
                self.language
            ))
        } else {
            let is_contradicted = self
                .wave64_option()
                .is_some_and(|is_64| is_64 != (lanes == 64));
            is_contradicted.then(|| format!("its options contradict the wave size of {lanes}"))
        }
    }

    /// The source, with the option that gives it its wave size on `target` if that needs one.
    pub(crate) fn sized_for(&self, target: &Target) -> Result<Cow<'_, Self>> {
        let offered = match target.amd_id() {
            Some(id) => id.family().map_or(&[64][..], |family| family.wave_sizes),
            None => &[32],
        };
        match self.wave_size {
            Some(lanes) if !offered.contains(&lanes) => {
                let message = format!(
                    "{:?} needs waves of {lanes} lanes, and those of {target} have {}",
                    self.name, offered[0]
                );
                Err(Error::new(ErrorKind::NoCodeForDevice, message))
            }
            Some(lanes) if lanes != offered[0] => {
                Ok(Cow::Owned(self.clone().option(WAVE64_OPTION)))
            }
            _ => Ok(Cow::Borrowed(self)),
        }
    }

    /// The option and the leading text that make HIP's shuffles right on `target`, if they need any.
    pub(crate) fn shuffle_mend(&self, target: &str) -> Option<[&'static str; 2]> {
        let has_halves = |family: &Family| family.permutes_half_waves;
        let is_needed = self.language == Language::Hip
            && self.asks_for_wave64()
            && target
                .parse::<TargetId>()
                .ok()?
                .family()
                .is_some_and(has_halves);
        is_needed.then_some([WHOLE_WAVE_PERMUTE, END_OF_HEADERS])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(source: Source, target: &str) -> Result<Vec<String>> {
        source.validate()?;
        Ok(source.sized_for(&target.parse()?)?.options.clone())
    }

    #[test]
    fn only_a_size_that_is_not_the_default_needs_an_option() {
        for (lanes, target, expected) in [
            (64, "gfx1100", &[WAVE64_OPTION][..]),
            (32, "gfx1100", &[]),
            (64, "gfx90a", &[]),
            (32, "sm_90", &[]),
        ] {
            assert_eq!(
                options(Source::hip("").wave_size(lanes), target).unwrap(),
                expected
            );
        }
    }

    #[test]
    fn a_size_that_cannot_be_had_is_refused() {
        use ErrorKind::{InvalidArgument, NoCodeForDevice};
        for (source, lanes, target, kind) in [
            (Source::hip(""), 32, "gfx90a", NoCodeForDevice),
            (Source::hip(""), 64, "sm_90", NoCodeForDevice),
            (Source::hip(""), 64, "gfx1250", NoCodeForDevice),
            (Source::hip(""), 16, "gfx1100", InvalidArgument),
            (
                Source::hip("").option(WAVE64_OPTION),
                32,
                "gfx1100",
                InvalidArgument,
            ),
            (Source::assembly(""), 64, "gfx1100", InvalidArgument),
        ] {
            let error = options(source.wave_size(lanes), target).unwrap_err();
            assert_eq!(error.kind(), kind, "{error}");
        }
    }

    #[test]
    fn a_default_yields_to_the_sources_own_choice() {
        let wanted = |source: Source| source.with_default_wave_size(64).wanted_wave_size();
        assert_eq!(wanted(Source::opencl("")), Some(64));
        assert_eq!(wanted(Source::opencl("").wave_size(32)), Some(32));
        assert_eq!(wanted(Source::opencl("").option(DEFAULT_OPTION)), None);
        assert_eq!(wanted(Source::llvm_ir("")), None);
    }
}
