/// Which library a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Comgr,
    Hiprtc,
    Nvrtc,
}

impl Role {
    #[allow(dead_code, reason = "the worker's half of the protocol")]
    pub const ALL: [Self; 3] = [Self::Comgr, Self::Hiprtc, Self::Nvrtc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Comgr => "comgr",
            Self::Hiprtc => "hiprtc",
            Self::Nvrtc => "nvrtc",
        }
    }
}
