//! The processors that LLVM has named, and what each supports.

pub(crate) struct Processor {
    pub(crate) name: &'static str,
    /// The low byte of `e_flags`.
    pub(crate) mach: u8,
    features: u8,
    /// The generic target whose code it runs.
    pub(crate) generic: Option<&'static str>,
}

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;

impl Processor {
    pub(crate) fn by_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name == name)
    }

    pub(crate) fn by_mach(mach: u8) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.mach == mach)
    }

    pub(crate) fn has_xnack(&self) -> bool {
        self.features & XNACK != 0
    }

    pub(crate) fn has_sramecc(&self) -> bool {
        self.features & SRAMECC != 0
    }
}

const fn row(
    name: &'static str,
    mach: u8,
    features: u8,
    generic: Option<&'static str>,
) -> Processor {
    Processor {
        name,
        mach,
        features,
        generic,
    }
}

const GFX9: Option<&str> = Some("gfx9-generic");
const GFX9_4: Option<&str> = Some("gfx9-4-generic");
const GFX10_1: Option<&str> = Some("gfx10-1-generic");
const GFX10_3: Option<&str> = Some("gfx10-3-generic");
const GFX11: Option<&str> = Some("gfx11-generic");
const GFX11_7: Option<&str> = Some("gfx11-7-generic");
const GFX12: Option<&str> = Some("gfx12-generic");
const GFX12_5: Option<&str> = Some("gfx12-5-generic");
const GFX13: Option<&str> = Some("gfx13-generic");

pub(crate) static PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, 0, None),
    row("gfx601", 0x21, 0, None),
    row("gfx602", 0x3a, 0, None),
    row("gfx700", 0x22, 0, None),
    row("gfx701", 0x23, 0, None),
    row("gfx702", 0x24, 0, None),
    row("gfx703", 0x25, 0, None),
    row("gfx704", 0x26, 0, None),
    row("gfx705", 0x3b, 0, None),
    row("gfx801", 0x28, XNACK, None),
    row("gfx802", 0x29, 0, None),
    row("gfx803", 0x2a, 0, None),
    row("gfx805", 0x3c, 0, None),
    row("gfx810", 0x2b, XNACK, None),
    row("gfx900", 0x2c, XNACK, GFX9),
    row("gfx902", 0x2d, XNACK, GFX9),
    row("gfx904", 0x2e, XNACK, GFX9),
    row("gfx906", 0x2f, XNACK | SRAMECC, GFX9),
    row("gfx908", 0x30, XNACK | SRAMECC, None),
    row("gfx909", 0x31, XNACK, GFX9),
    row("gfx90a", 0x3f, XNACK | SRAMECC, None),
    row("gfx90c", 0x32, XNACK, GFX9),
    row("gfx940", 0x40, XNACK | SRAMECC, None),
    row("gfx941", 0x4b, XNACK | SRAMECC, None),
    row("gfx942", 0x4c, XNACK | SRAMECC, GFX9_4),
    row("gfx950", 0x4f, XNACK | SRAMECC, GFX9_4),
    row("gfx1010", 0x33, XNACK, GFX10_1),
    row("gfx1011", 0x34, XNACK, GFX10_1),
    row("gfx1012", 0x35, XNACK, GFX10_1),
    row("gfx1013", 0x42, XNACK, GFX10_1),
    row("gfx1030", 0x36, 0, GFX10_3),
    row("gfx1031", 0x37, 0, GFX10_3),
    row("gfx1032", 0x38, 0, GFX10_3),
    row("gfx1033", 0x39, 0, GFX10_3),
    row("gfx1034", 0x3e, 0, GFX10_3),
    row("gfx1035", 0x3d, 0, GFX10_3),
    row("gfx1036", 0x45, 0, GFX10_3),
    row("gfx1100", 0x41, 0, GFX11),
    row("gfx1101", 0x46, 0, GFX11),
    row("gfx1102", 0x47, 0, GFX11),
    row("gfx1103", 0x44, 0, GFX11),
    row("gfx1150", 0x43, 0, GFX11),
    row("gfx1151", 0x4a, 0, GFX11),
    row("gfx1152", 0x55, 0, GFX11),
    row("gfx1153", 0x58, 0, GFX11),
    row("gfx1154", 0x57, 0, GFX11),
    row("gfx1170", 0x5d, 0, GFX11_7),
    row("gfx1171", 0x5e, 0, GFX11_7),
    row("gfx1172", 0x5c, 0, GFX11_7),
    row("gfx1200", 0x48, 0, GFX12),
    row("gfx1201", 0x4e, 0, GFX12),
    row("gfx1250", 0x49, XNACK | SRAMECC, GFX12_5),
    row("gfx1251", 0x5a, XNACK | SRAMECC, GFX12_5),
    row("gfx1310", 0x50, 0, GFX13),
    row("gfx9-generic", 0x51, XNACK, None),
    row("gfx9-4-generic", 0x5f, XNACK | SRAMECC, None),
    row("gfx10-1-generic", 0x52, XNACK, None),
    row("gfx10-3-generic", 0x53, 0, None),
    row("gfx11-generic", 0x54, 0, None),
    row("gfx11-7-generic", 0x62, 0, None),
    row("gfx12-generic", 0x59, 0, None),
    row("gfx12-5-generic", 0x5b, XNACK | SRAMECC, None),
    row("gfx13-generic", 0x63, 0, None),
];

/// Product names that clang accepts, and that old OpenCL runtimes report.
pub(crate) static ALIASES: &[(&str, &str)] = &[
    ("tahiti", "gfx600"),
    ("pitcairn", "gfx601"),
    ("verde", "gfx601"),
    ("hainan", "gfx602"),
    ("oland", "gfx602"),
    ("kaveri", "gfx700"),
    ("hawaii", "gfx701"),
    ("kabini", "gfx703"),
    ("mullins", "gfx703"),
    ("bonaire", "gfx704"),
    ("carrizo", "gfx801"),
    ("iceland", "gfx802"),
    ("tonga", "gfx802"),
    ("fiji", "gfx803"),
    ("polaris10", "gfx803"),
    ("polaris11", "gfx803"),
    ("tongapro", "gfx805"),
    ("stoney", "gfx810"),
];
