"""Every figure that the estimates rest on: an H100 SXM, and the host that feeds it.

Those that say so were fitted to times on a card. None belongs to one workload or one kernel.
"""

SM_VERSION = 90
SMS = 132
HERTZ = 1.98e9
WARP = 32

# What an SM holds at once.
SCHEDULERS = 4
RESIDENT_WARPS = 64
RESIDENT_BLOCKS = 32
REGISTERS = 65_536
# A thread's registers are allotted in groups of this many.
REGISTER_GROUP = 8
SHARED_BYTES = 228 * 1024
SHARED_BYTES_KEPT_FOR_A_BLOCK = 1024

SECTOR_BYTES = 32
# Of 256 KiB, which shared memory also comes out of.
L1_BYTES = 192 * 1024
# Of 50 MB. Each half of the chip keeps its own copy of what it reads.
L2_BYTES = 25_000_000

# Cycles until a load's value arrives, as RRZE-HPC's gpu-benches measured on a GH200.
L1_LATENCY = 33
L2_LATENCY = 281
MEMORY_LATENCY = 680
# Round figures for what else a warp waits for: shared memory, shuffles, constants and the
# special-function unit; an instruction's reading of its operands; a jump; and a barrier.
SHORT_LATENCY = 25
OPERAND_LATENCY = 8
JUMP_CYCLES = 8
BARRIER_CYCLES = 25

# Bytes in a second. Memory's is that of a copy, and L2's was fitted.
MEMORY_BANDWIDTH = 3.0e12
L2_BANDWIDTH = 7.1e12
PCIE_BANDWIDTH = 50e9

# The cycles for which an instruction holds one scheduler's share of a pipe. All others, f32
# arithmetic among them, cost only the cycle in which they are issued.
PIPES = {
    "integer": (2, "IADD3 LOP3 PLOP3 SHF LEA SEL FSEL ISETP FSETP FMNMX VIMNMX PRMT IABS MOV F2FP"),
    "multiply": (2, "IMAD"),
    "double": (2, "DADD DMUL DFMA DSETP"),
    "special": (8, "MUFU F2I I2F F2F FRND POPC FLO BREV FCHK"),
    "tensor": (3, "HMMA"),
}
# Tensor cores do half as many multiply-adds in a cycle on TF32 as on 16 bits.
TF32_SLOWDOWN = 2

# From one node of a graph to the next. It was fitted.
LAUNCH_SECONDS = 2e-6
# The card starts blocks no faster than this, however little they do.
BLOCK_START_CYCLES = 1

# cuBLAS, by the bytes of an operand: 60% of the card's peak with no TF32 and no sparsity.
PRODUCT_FLOPS = {4: 0.6 * 67e12, 2: 0.6 * 989e12}
# It computes whole tiles, and takes this long to fill and drain its pipeline.
PRODUCT_TILE = 32
PRODUCT_START_SECONDS = 2e-6

# An epoch waits for the card twice.
EPOCH_WAIT_SECONDS = 2 * 5e-6
# A core builds a batch in proportion to what it uploads: about 4 ms for a sample of 0.6 MB.
HOST_SECONDS_FOR_A_BYTE = 6.5e-9
# The cores that build batches at once.
HOST_BUILDERS = 8
