//! One row for each processor. `tests/processors.rs` holds the facts against LLVM's.

use super::family::*;
use super::{Processor, Version};

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;

// The VGPRs for each lane of a SIMD, and the granule in which a wave gets them.
const V256_BY_4: Option<RegisterFile> = Some(RegisterFile::new(256, 4));
const V512_BY_8: Option<RegisterFile> = Some(RegisterFile::new(512, 8));
const V1024_BY_8: Option<RegisterFile> = Some(RegisterFile::new(1024, 8));
const V1024_BY_16: Option<RegisterFile> = Some(RegisterFile::new(1024, 16));
const V1536_BY_24: Option<RegisterFile> = Some(RegisterFile::new(1536, 24));

#[rustfmt::skip]
pub(super) const PROCESSORS: &[Processor] = &[
    //  name               version     ELF   family    VGPRs        features         generic target
    row("gfx600",          [6, 0, 0],  0x20, &GCN1,    V256_BY_4,   0,               None),
    row("gfx601",          [6, 0, 1],  0x21, &GCN1,    V256_BY_4,   0,               None),
    row("gfx602",          [6, 0, 2],  0x3a, &GCN1,    V256_BY_4,   0,               None),
    row("gfx700",          [7, 0, 0],  0x22, &GCN2,    V256_BY_4,   0,               None),
    row("gfx701",          [7, 0, 1],  0x23, &GCN2,    V256_BY_4,   0,               None),
    row("gfx702",          [7, 0, 2],  0x24, &GCN2,    V256_BY_4,   0,               None),
    row("gfx703",          [7, 0, 3],  0x25, &GCN2,    V256_BY_4,   0,               None),
    row("gfx704",          [7, 0, 4],  0x26, &GCN2,    V256_BY_4,   0,               None),
    row("gfx705",          [7, 0, 5],  0x3b, &GCN2,    V256_BY_4,   0,               None),
    row("gfx801",          [8, 0, 1],  0x28, &GCN3,    V256_BY_4,   XNACK,           None),
    row("gfx802",          [8, 0, 2],  0x29, &GCN3,    V256_BY_4,   0,               None),
    row("gfx803",          [8, 0, 3],  0x2a, &GCN3,    V256_BY_4,   0,               None),
    row("gfx805",          [8, 0, 5],  0x3c, &GCN3,    V256_BY_4,   0,               None),
    row("gfx810",          [8, 1, 0],  0x2b, &GCN3,    V256_BY_4,   XNACK,           None),
    row("gfx900",          [9, 0, 0],  0x2c, &GCN5,    V256_BY_4,   XNACK,           Some("gfx9-generic")),
    row("gfx902",          [9, 0, 2],  0x2d, &GCN5,    V256_BY_4,   XNACK,           Some("gfx9-generic")),
    row("gfx904",          [9, 0, 4],  0x2e, &GCN5,    V256_BY_4,   XNACK,           Some("gfx9-generic")),
    row("gfx906",          [9, 0, 6],  0x2f, &GCN5,    V256_BY_4,   XNACK | SRAMECC, Some("gfx9-generic")),
    row("gfx908",          [9, 0, 8],  0x30, &CDNA1,   V256_BY_4,   XNACK | SRAMECC, None),
    row("gfx909",          [9, 0, 9],  0x31, &GCN5,    V256_BY_4,   XNACK,           Some("gfx9-generic")),
    row("gfx90a",          [9, 0, 10], 0x3f, &CDNA2,   V512_BY_8,   XNACK | SRAMECC, None),
    row("gfx90c",          [9, 0, 12], 0x32, &GCN5,    V256_BY_4,   XNACK,           Some("gfx9-generic")),
    row("gfx940",          [9, 4, 0],  0x40, &CDNA3,   V512_BY_8,   XNACK | SRAMECC, None),
    row("gfx941",          [9, 4, 1],  0x4b, &CDNA3,   V512_BY_8,   XNACK | SRAMECC, None),
    row("gfx942",          [9, 4, 2],  0x4c, &CDNA3,   V512_BY_8,   XNACK | SRAMECC, Some("gfx9-4-generic")),
    row("gfx950",          [9, 5, 0],  0x4f, &CDNA4,   V512_BY_8,   XNACK | SRAMECC, Some("gfx9-4-generic")),
    row("gfx1010",         [10, 1, 0], 0x33, &RDNA1,   V1024_BY_8,  XNACK,           Some("gfx10-1-generic")),
    row("gfx1011",         [10, 1, 1], 0x34, &RDNA1,   V1024_BY_8,  XNACK,           Some("gfx10-1-generic")),
    row("gfx1012",         [10, 1, 2], 0x35, &RDNA1,   V1024_BY_8,  XNACK,           Some("gfx10-1-generic")),
    row("gfx1013",         [10, 1, 3], 0x42, &RDNA1,   V1024_BY_8,  XNACK,           Some("gfx10-1-generic")),
    row("gfx1030",         [10, 3, 0], 0x36, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1031",         [10, 3, 1], 0x37, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1032",         [10, 3, 2], 0x38, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1033",         [10, 3, 3], 0x39, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1034",         [10, 3, 4], 0x3e, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1035",         [10, 3, 5], 0x3d, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1036",         [10, 3, 6], 0x45, &RDNA2,   V1024_BY_16, 0,               Some("gfx10-3-generic")),
    row("gfx1100",         [11, 0, 0], 0x41, &RDNA3,   V1536_BY_24, 0,               Some("gfx11-generic")),
    row("gfx1101",         [11, 0, 1], 0x46, &RDNA3,   V1536_BY_24, 0,               Some("gfx11-generic")),
    row("gfx1102",         [11, 0, 2], 0x47, &RDNA3,   V1024_BY_16, 0,               Some("gfx11-generic")),
    row("gfx1103",         [11, 0, 3], 0x44, &RDNA3,   V1024_BY_16, 0,               Some("gfx11-generic")),
    row("gfx1150",         [11, 5, 0], 0x43, &RDNA3_5, V1024_BY_16, 0,               Some("gfx11-generic")),
    row("gfx1151",         [11, 5, 1], 0x4a, &RDNA3_5, V1536_BY_24, 0,               Some("gfx11-generic")),
    row("gfx1152",         [11, 5, 2], 0x55, &RDNA3_5, V1024_BY_16, 0,               Some("gfx11-generic")),
    row("gfx1153",         [11, 5, 3], 0x58, &RDNA3_5, V1024_BY_16, 0,               Some("gfx11-generic")),
    row("gfx1154",         [11, 5, 4], 0x57, &RDNA3_5, None,        0,               Some("gfx11-generic")),
    row("gfx1170",         [11, 7, 0], 0x5d, &GFX11_7, None,        0,               Some("gfx11-7-generic")),
    row("gfx1171",         [11, 7, 1], 0x5e, &GFX11_7, None,        0,               Some("gfx11-7-generic")),
    row("gfx1172",         [11, 7, 2], 0x5c, &GFX11_7, None,        0,               Some("gfx11-7-generic")),
    row("gfx1200",         [12, 0, 0], 0x48, &RDNA4,   V1536_BY_24, 0,               Some("gfx12-generic")),
    row("gfx1201",         [12, 0, 1], 0x4e, &RDNA4,   V1536_BY_24, 0,               Some("gfx12-generic")),
    row("gfx1250",         [12, 5, 0], 0x49, &GFX12_5, V1024_BY_16, XNACK | SRAMECC, Some("gfx12-5-generic")),
    row("gfx1251",         [12, 5, 1], 0x5a, &GFX12_5, V1024_BY_16, XNACK | SRAMECC, Some("gfx12-5-generic")),
    row("gfx1310",         [13, 1, 0], 0x50, &GFX13,   V1536_BY_24, 0,               Some("gfx13-generic")),
    row("gfx9-generic",    [9, 0, 0],  0x51, &GCN5,    V256_BY_4,   XNACK,           None),
    row("gfx9-4-generic",  [9, 4, 2],  0x5f, &CDNA3,   V512_BY_8,   XNACK | SRAMECC, None),
    row("gfx10-1-generic", [10, 1, 0], 0x52, &RDNA1,   V1024_BY_8,  XNACK,           None),
    row("gfx10-3-generic", [10, 3, 0], 0x53, &RDNA2,   V1024_BY_16, 0,               None),
    row("gfx11-generic",   [11, 0, 0], 0x54, &RDNA3,   V1024_BY_16, 0,               None),
    row("gfx11-7-generic", [11, 7, 0], 0x62, &GFX11_7, None,        0,               None),
    row("gfx12-generic",   [12, 0, 0], 0x59, &RDNA4,   V1536_BY_24, 0,               None),
    row("gfx12-5-generic", [12, 5, 0], 0x5b, &GFX12_5, V1024_BY_16, XNACK | SRAMECC, None),
    row("gfx13-generic",   [13, 1, 0], 0x63, &GFX13,   V1536_BY_24, 0,               None),
];

const fn row(
    name: &'static str,
    [major, minor, stepping]: [u32; 3],
    mach: u8,
    family: &'static Family,
    vgprs: Option<RegisterFile>,
    features: u8,
    generic: Option<&'static str>,
) -> Processor {
    Processor {
        name,
        version: Version {
            major,
            minor,
            stepping,
        },
        family,
        generic,
        has_xnack: features & XNACK != 0,
        has_sramecc: features & SRAMECC != 0,
        mach,
        vgprs,
    }
}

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
