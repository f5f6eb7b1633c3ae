use super::Blob;
use super::fields::Fields;
use crate::Problem;

/// A value that the GPU sampled at a fixed interval, or that the driver derived from such values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counter {
    /// For a hardware counter, whose meaning the file does not give, such as `TCP[3] event 9`.
    pub name: String,
    /// The driver's heading, or the hardware block.
    pub group: String,
    /// The driver's explanation. Empty if it gives none, and for every hardware counter.
    pub description: String,
    /// Whether the hardware counted it or the driver derived it.
    pub kind: CounterKind,
    /// Of its samples' values. A hardware counter has [`Unit::Items`].
    pub unit: Unit,
    /// Shader clock cycles between samples.
    pub interval_cycles: u32,
    pub(crate) timestamps: Blob,
    pub(crate) values: Blob,
    /// 2 and 4 are integers, 8 is a float.
    pub(crate) value_size: usize,
    /// For a ratio, the values of the component that it was divided by. They are floats.
    pub(crate) denominators: Option<Blob>,
}

/// Where a counter's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CounterKind {
    /// Events counted by one instance of a hardware block.
    Hardware {
        /// The file's number for the block, such as 10 for TCP. [`Counter::group`] has its name.
        block: u32,
        /// Which of the GPU's copies of that block.
        instance: u32,
        /// What the block was set to count. The number's meaning depends on the chip.
        event: u32,
    },
    /// A figure that the driver worked out and named, such as a cache's hit rate.
    Derived,
    /// One of the inputs of a derived counter, such as that cache's misses.
    Component,
}

/// The unit of a counter's values, as the file states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// A share, where 100 is the whole.
    Percent,
    /// A count of clock cycles.
    Cycles,
    /// An amount of data, in bytes.
    Bytes,
    /// A plain count, such as of requests or of a hardware block's events.
    Items,
    /// A number for a unit that this crate does not know.
    Unknown,
    /// One quantity divided by another, not scaled to a percentage.
    Ratio,
    /// A time, in milliseconds.
    Milliseconds,
    /// An amount of data. The file does not say whether a kilobyte has 1,000 bytes or 1,024.
    Kilobytes,
    /// A time, in nanoseconds.
    Nanoseconds,
}

impl Unit {
    /// By the number that both containers store.
    pub(crate) const NUMBERED: [Self; 8] = [
        Self::Ratio,
        Self::Percent,
        Self::Cycles,
        Self::Milliseconds,
        Self::Bytes,
        Self::Items,
        Self::Kilobytes,
        Self::Nanoseconds,
    ];

    pub(super) fn from_number(number: usize) -> Self {
        Self::NUMBERED.get(number).copied().unwrap_or(Self::Unknown)
    }

    /// For display after a value, such as `cycles`, `ms` or `KB`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Percent => "percent",
            Self::Cycles => "cycles",
            Self::Bytes => "bytes",
            Self::Items => "items",
            Self::Unknown => "unknown",
            Self::Ratio => "ratio",
            Self::Milliseconds => "ms",
            Self::Kilobytes => "KB",
            Self::Nanoseconds => "ns",
        }
    }
}

/// The samples that a file's counters share.
#[derive(Clone)]
pub(super) struct Sampling {
    pub interval_cycles: u32,
    pub timestamps: Blob,
}

const BLOCKS: &str = "CPF IA VGT PA SC SPI SQ SX TA TD TCP TCC TCA DB CB GDS SRBM GRBM GRBM_SE RLC \
    DMA MC CPG CPC WD TCS ATC ATC_L2 MC_VM_L2 EA RPB RMI UMCCH GE GL1A GL1C GL1CG GL2A GL2C CHA \
    CHC CHCG GUS GCR PH UTCL1 GE_DIST GE_SE DF_MALL SQ_WGP PC GL1XA GL1XC WGS EA_CPWD EA_SE RLC_USER";

impl Counter {
    /// `None` if `value_size` is one that no hardware has.
    pub(super) fn hardware(
        [block, instance, event]: [u32; 3],
        sampling: &Sampling,
        values: Blob,
        value_size: usize,
    ) -> Option<Self> {
        let known = BLOCKS.split(' ').nth(block as usize);
        let group = known.map_or_else(|| format!("block {block}"), str::to_owned);
        matches!(value_size, 2 | 4).then(|| Self {
            name: format!("{group}[{instance}] event {event}"),
            group,
            description: String::new(),
            kind: CounterKind::Hardware { block, instance, event },
            unit: Unit::Items,
            interval_cycles: sampling.interval_cycles,
            timestamps: sampling.timestamps.clone(),
            values,
            value_size,
            denominators: None,
        })
    }

    /// Each sample's GPU timestamp and value. A value that is not a number stays one.
    ///
    /// A stream's wall-clock tokens hold only the low bits of the same timestamps (36 on gfx11).
    pub fn samples(&self) -> Result<Vec<(u64, f64)>, Problem> {
        let (timestamps, values) = (self.timestamps.bytes()?, self.values.bytes()?);
        let values = Fields(&values).records(self.value_size).map(|value| match self.value_size {
            2 => f64::from(value.u16(0)),
            4 => f64::from(value.u32(0)),
            _ => f64::from_bits(value.u64(0)),
        });
        Ok(Fields(&timestamps).records(8).map(|time| time.u64(0)).zip(values).collect())
    }

    /// For a ratio, what each of its [samples](Self::samples) was divided by: a cache's requests, or
    /// the GPU's busy cycles. `None` for any other counter, and if the file does not say.
    ///
    /// A mean of the ratio must be weighted by these. Where one is zero, drivers store a ratio of
    /// zero although nothing was measured.
    pub fn denominators(&self) -> Result<Option<Vec<f64>>, Problem> {
        let Some(blob) = &self.denominators else { return Ok(None) };
        let bytes = blob.bytes()?;
        Ok(Some(Fields(&bytes).records(8).map(|value| f64::from_bits(value.u64(0))).collect()))
    }
}
