//! The fields of memory instructions and of buffer descriptors. A `usize` is the number of a flag's
//! bit, or of the lowest bit of a register's number.

use super::Field;

#[derive(Clone, Copy)]
pub struct ScalarFields {
    pub offset: Field,
    /// The flags that enable the constant and the register offset. Without them both always count.
    pub enables: Option<[usize; 2]>,
    /// Not zero if the access goes past the scalar cache, or if an atomic returns the old value.
    pub coherent: Field,
}

#[derive(Clone, Copy)]
pub struct LdsFields {
    pub global_data_share: Option<usize>,
    /// Makes the data registers accumulation registers.
    pub accumulation: Option<usize>,
}

/// Flat, global and scratch instructions.
#[derive(Clone, Copy)]
pub struct FlatFields {
    pub offset: Field,
    /// Whether the offset of a flat instruction has a sign, as that of the other two has.
    pub flat_offset_is_signed: bool,
    pub address: usize,
    pub data: usize,
    pub result: usize,
    pub base: usize,
    /// The code that stands for no scalar base.
    pub no_base: u32,
    /// Says that a scratch address has a vector part. Without it, one with no scalar base has.
    pub scratch_vector: Option<usize>,
    pub to_lds: Option<usize>,
    pub accumulation: Option<usize>,
    /// The two flags that [`CacheBits`] explains.
    pub cache: [usize; 2],
    /// Makes an atomic return the old value.
    pub returns: usize,
}

#[derive(Clone, Copy)]
pub struct BufferFields {
    pub offset: Field,
    pub address: usize,
    pub data: usize,
    /// The first register of the descriptor, divided by four.
    pub descriptor: Field,
    pub scalar_offset: Field,
    pub has_vector_offset: usize,
    pub has_vector_index: usize,
    /// The format of a `tbuffer` instruction.
    pub format: Field,
    pub to_lds: Option<usize>,
    pub accumulation: Option<usize>,
    /// `tfe`, which asks for a status after the data.
    pub status: Option<usize>,
    pub cache: [usize; 2],
    pub returns: usize,
}

/// What the two cache flags of a vector access say about its scope.
#[derive(Clone, Copy)]
pub enum CacheBits {
    /// The first, `glc`, makes a load coherent with everything.
    Glc,
    /// `glc` makes a load coherent within the group, and with `dlc` beyond it.
    GlcDlc,
    /// `sc0` and `sc1` are the scope. An atomic has only `sc1`.
    Sc0Sc1,
    /// They are the scope, for every kind of access.
    Scope,
}

#[derive(Clone, Copy)]
pub struct DescriptorRules {
    /// Whether bits 125:124 choose the range check. Otherwise the addressing mode does.
    pub selects_range_check: bool,
    /// Whether bits 63:62 give the size of swizzled elements. Otherwise bit 63 swizzles dwords.
    pub selects_element_size: bool,
    pub formats: FormatCodes,
}

/// How the formats of a buffer's elements are numbered.
#[derive(Clone, Copy)]
pub enum FormatCodes {
    /// One field for the layout and one for the kind of number.
    Separate,
    /// One number for each combination.
    Combined,
    /// As `Combined`, without the seldom used kinds of 10-bit and 11-bit numbers.
    Trimmed,
}
