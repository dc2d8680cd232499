//! Hard limits, far above real use. `docs/limits.md` explains each.

const MIB: usize = 1 << 20;

pub const FILE_BYTES: usize = 32 * MIB;
/// YAML nodes in one file or one object, counting each use of an alias.
pub const NODES: usize = 3_000_000;
/// Text in one file or one object, after aliases, copies or substitution.
pub const EXPANDED_BYTES: usize = 32 * MIB;
pub const DOCUMENTS: usize = 200_000;
/// The output that a run keeps: printed YAML, the results of a units file's templates, and composed artifacts.
pub const OUTPUT_BYTES: usize = 192 * MIB;
pub const OUTPUT_BYTES_PER_CLUSTER: usize = 16 * MIB;
/// The least that a line of output counts for.
pub const LINE_BYTES: usize = 38;
/// The work of a run, beyond what is free. It is more than one chart may do, so that one runaway fails only its unit.
pub const RUN_WORK: usize = 1_600_000_000;
pub const FREE_WORK_OF_UNIT: usize = 20_000_000;
pub const FREE_WORK_OF_CHECKED_OBJECT: usize = 500_000;
pub const FREE_WORK_OF_CHECKED_BYTE: usize = 200;
pub const NESTING: usize = 256;
pub const EXPRESSION_NESTING: usize = 64;
pub const BASE_DEPTH: usize = 64;
/// Kustomizations evaluated for one build or unit. A cached base counts once.
pub const KUSTOMIZATIONS: usize = 20_000;
/// The nodes that one build may add to its files, by transformers and generators or by using a file or base again.
pub const GROWTH_NODES: usize = 4_000_000;
pub const GROWTH_BYTES: usize = 128 * MIB;
/// The memory of an artifact that is composed from others: of its list of files, and of what it unpacks or merges.
pub const ARTIFACT_BYTES: usize = 128 * MIB;
/// The objects of Flux and Argo CD that the search for clusters parses in large files.
pub const SEARCHED_BYTES: usize = 96 * MIB;
pub const OBJECTS: usize = 100_000;
/// The levels of units that produce other units.
pub const RECURSION_DEPTH: usize = 32;
pub const UNITS: usize = 50_000;
/// How often units may be rendered again because another unit's output changed their definition or variables.
pub const ROUNDS: usize = 200;
pub const SYMLINKS: usize = 40;
/// The stack size of a main thread on Unix. It is enough for `NESTING` levels inside `BASE_DEPTH` bases in a debug
/// build.
pub const STACK_BYTES: usize = 8 * MIB;
pub const THREADS: usize = 256;
/// A thread reserves about 100 MiB for its stack and heaps. The rest is for the input that it works on.
pub const ADDRESS_BYTES_PER_THREAD: usize = 512 * MIB;

pub fn in_mib(bytes: usize) -> usize {
    bytes / MIB
}
