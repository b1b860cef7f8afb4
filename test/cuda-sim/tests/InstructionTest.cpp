// What instructions compute, and which kernels the interpreter refuses.

#include "test/cuda-sim/core/Floats.h"
#include "test/cuda-sim/tests/Harness.h"
#include "test/cuda-sim/tests/Samples.h"

#include <cstring>
#include <fmt/format.h>
#include <numeric>

using namespace gnnc::sim;

namespace {

Words counting(size_t Count) {
  Words Values(Count);
  std::iota(Values.begin(), Values.end(), 0);
  return Values;
}

TEST(Instructions, AgreeWithTheHostOnCodeFromLlvm) {
  const char *Ptx =
#include "test/cuda-sim/Samples.ptx.inc"
      ;
  std::vector<uint64_t> Edges = {
      0,          1,          0x7fff,         0x8000,
      0x7fffffff, 0x80000000, 0xffffffff,     0x7f800000,
      0x3fc00000, 0xc0200000, 0x477ff000,     0x33000001,
      1ULL << 63, ~0ULL,      0x7ffULL << 52, 0x4004ULL << 48};
  std::mt19937_64 Random(1);
  while (Edges.size() < 64)
    Edges.push_back(Random() >> (Edges.size() % 3 ? 0 : Random() % 64));
  std::vector<Sample> Samples;
  for (uint64_t A : Edges)
    for (uint64_t B : Edges)
      Samples.push_back({A, B, {}});

  Card Gpu;
  ASSERT_EQ(Gpu.load(Ptx), CUDA_SUCCESS);
  CUdeviceptr Place = Gpu.upload(Samples);
  ASSERT_EQ(Gpu.launch(Place, 64, 64), CUDA_SUCCESS);
  for (const Sample &Got : Gpu.download<Sample>(Place, Samples.size())) {
    Sample Wanted{Got.A, Got.B, {}};
    Sampler{Wanted};
    for (size_t I = 0; I < std::size(Got.Results); ++I)
      ASSERT_EQ(Got.Results[I], Wanted.Results[I])
          << "result " << I << " of " << std::hex << Got.A << ", " << Got.B;
  }
}

TEST(Instructions, FollowTheIsaWhereCDoesNotReach) {
  const std::vector<std::pair<std::string, uint32_t>> Cases = {
      {"shl.b32 %r0, 1, 32;", 0},
      {"cvt.rna.tf32.f32 %r0, 0fBF801000;", 0xbf802000},
      {"cvt.rna.tf32.f32 %r0, 0f3F800FFF;", 0x3f800000},
      {"shr.s32 %r0, -8, 99;", 0xffffffff},
      {"div.s32 %r0, 0x80000000, -1;", 0x80000000},
      {"bfe.s32 %r0, 0xf00, 8, 4;", 0xffffffff},
      {"bfe.u32 %r0, 0xf0000000, 30, 8;", 3},
      {"bfi.b32 %r0, 0xab, 0x11111111, 8, 4;", 0x11111b11},
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741;", 0xff774411},
      {"shf.l.clamp.b32 %r0, 5, 6, 40;", 5},
      {"shf.r.wrap.b32 %r0, 0x10, 1, 36;", 0x10000001},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a;", 0x1a},
      {"brev.b32 %r0, 6;", 0x60000000},
      {"clz.b32 %r0, 0;", 32},
      {"popc.b32 %r0, 0x80000011;", 3},
      {"mov.b32 %r0, 3; pmevent.mask 0x1U;", 3},
      {"bfind.u32 %r0, 0x12;", 4},
      {"bfind.u32 %r0, 0;", 0xffffffff},
      {"bfind.s32 %r0, -9;", 3},
      {"bfind.s32 %r0, -1;", 0xffffffff},
      {"bfind.shiftamt.u64 %r0, 0x100000000;", 31},
      {"mul.rn.f32 %r1, 0f3F800001, 0f3F800001; add.rn.f32 %r1, %r1, %r1;"
       "sub.rn.f32 %r0, %r1, 0f40000002;",
       0},
      {"add.f32 %r0, 0f7F800000, 0fFF800000;", 0x7fffffff},
      {"add.ftz.f32 %r0, 0f00000001, 0f00000001;", 0},
      {"add.sat.f32 %r0, 0f3F800000, 0f3F800000;", 0x3f800000},
      {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
      {"max.NaN.f32 %r0, 0f7FC00000, 0f3F800000;", 0x7fffffff},
      {"ex2.approx.ftz.f32 %r0, 0fC3000000;", 0},
      {"ex2.approx.f32 %r0, 0fC3000000;", 0x00200000},
      {"lg2.approx.f32 %r0, 0f41000000;", 0x40400000},
      {"rsqrt.approx.f32 %r0, 0f40800000;", 0x3f000000},
      {"rcp.approx.f32 %r0, 0f80000000;", 0xff800000},
      {"div.approx.f32 %r0, 0f7F000000, 0f7F000000;", 0},
      {"div.full.f32 %r0, 0f7F000000, 0f7F000000;", 0x3f800000},
      {"testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 7, 8, %p0;", 7},
      {"cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0},
      {"cvt.rzi.s32.f32 %r0, 0f4F000000;", 0x7fffffff},
      {"cvt.rmi.u32.f32 %r0, 0fBF000000;", 0},
      {"cvt.rni.s32.f32 %r0, 0f40200000;", 2},
      {"cvt.rz.f32.u32 %r0, 0xffffffff;", 0x4f7fffff},
      {"cvt.rp.f32.s32 %r0, 0x1000001;", 0x4b800001},
      {"cvt.rz.f16.f32 %h0, 0f49742400; mov.b32 %r0, {%h0, 0};", 0x7bff},
      {"cvt.rm.f16.f32 %h0, 0fA0000000; mov.b32 %r0, {%h0, 0};", 0x8001},
      {"cvt.rn.f16x2.f32 %r0, 0f3F800000, 0fC0000000;", 0x3c00c000},
      {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000;", 0x3f803f82},
      {"mov.b32 %r1, 0x40003c00; fma.rn.f16x2 %r0, %r1, %r1, %r1;", 0x46004000},
      {"mov.b32 %r1, 0x12345678; { .reg .b16 tmp; mov.b32 {tmp, %h0}, %r1; } "
       "cvt.u32.u16 %r0, %h0;",
       0x1234},
      {"st.global.u8 [%data], 200; ld.global.s8 %r0, [%data];", 0xffffffc8},
      {"ld.const.u32 %r0, [table+4];", 5},
      {".shared .align 4 .b8 s[8]; st.shared.u32 [s+4], 9; mov.b64 %d0, s;"
       "cvta.shared.u64 %d1, %d0; ld.u32 %r0, [%d1+4];",
       9},
      {".shared .align 4 .b8 s[8]; ld.shared.u32 %r0, [s];", 0x7fff7fff}};
  Card Gpu;
  CUdeviceptr Place = Gpu.upload(Words(1));
  for (const auto &[Body, Wanted] : Cases) {
    ASSERT_EQ(
        Gpu.load(kernel(Body + "st.global.b32 [%data], %r0;", "",
                        ".const .align 4 .b8 table[8] = {1, 0, 0, 0, 5};")),
        CUDA_SUCCESS);
    ASSERT_EQ(Gpu.launch(Place, 1, 1), CUDA_SUCCESS);
    EXPECT_EQ(Gpu.download(Place, 1)[0], Wanted) << Body;
  }
}

TEST(Lanes, ShuffleAndVoteWithinSegments) {
  Card Gpu;
  auto Lanes = [&](const std::string &Body) {
    Words All = Gpu.run(Body + "st.global.b32 [%own], %r0;", Words(32));
    return Words(All.begin() + 4, All.begin() + 8);
  };
  EXPECT_EQ(Lanes("shfl.sync.up.b32 %r0, %t, 1, 0x1c00, -1;"),
            Words({4, 4, 5, 6}));
  EXPECT_EQ(Lanes("shfl.sync.down.b32 %r0, %t, 2, 0x1c1f, -1;"),
            Words({6, 7, 6, 7}));
  EXPECT_EQ(Lanes("shfl.sync.idx.b32 %r0, %t, 9, 0x1c1f, -1;"),
            Words({5, 5, 5, 5}));
  EXPECT_EQ(Lanes("shfl.sync.down.b32 %r1|%p0, %t, 1, 0x1c1f, -1;"
                  "vote.sync.ballot.b32 %r0, %p0, -1;"),
            Words(4, 0x77777777));
}

/// Sub-warp g of 4 lanes leaves if g is 2, and else sums its lanes' numbers
/// g + 1 times. Odd lanes take a detour that lies after the shuffles.
constexpr const char *Diverging = R"(
    shr.u32 %r1, %t, 2;  setp.eq.u32 %p0, %r1, 2;  @%p0 exit;
    and.b32 %r2, %t, 28;  shl.b32 %r3, 15, %r2;  mov.b32 %r0, 0;
    and.b32 %r4, %t, 1;  setp.ne.u32 %p1, %r4, 0;
  again:
    @%p1 bra detour;
  meet:
    shfl.sync.bfly.b32 %r5, %t, 1, 31, %r3;  add.u32 %r5, %r5, %t;
    shfl.sync.bfly.b32 %r6, %r5, 2, 31, %r3;  add.u32 %r5, %r5, %r6;
    add.u32 %r0, %r0, %r5;  sub.s32 %r1, %r1, 1;
    setp.ge.s32 %p2, %r1, 0;  @%p2 bra again;
    st.global.b32 [%own], %r0;  ret;
  detour:
    bra meet;)";

TEST(Lanes, SubWarpsDivergeAndMeetAgain) {
  for (const char *Apart : {"0", "1"}) {
    Setting Mode("GNNC_SIM_LANES_APART", Apart);
    Words Got = Card().run(Diverging, Words(32));
    for (uint32_t Lane = 0; Lane < 32; ++Lane) {
      uint32_t Group = Lane / 4;
      EXPECT_EQ(Got[Lane], Group == 2 ? 0 : (16 * Group + 6) * (Group + 1));
    }
  }
}

std::string exchange(const std::string &Barrier, int Distance) {
  return ".shared .align 4 .b8 s[256]; mov.b64 %d0, s;"
         "mad.wide.u32 %d1, %t, 4, %d0; st.shared.b32 [%d1], %t;" +
         Barrier + "xor.b32 %r1, %t, " + std::to_string(Distance) +
         "; mad.wide.u32 %d1, %r1, 4, %d0; ld.shared.b32 %r0, [%d1];"
         "xor.b32 %r0, %r0, " +
         std::to_string(Distance) + "; st.global.b32 [%own], %r0;";
}

TEST(Lanes, AMissingBarrierShows) {
  auto Run = [](const char *Barrier, int Distance) {
    return Card().run(exchange(Barrier, Distance), Words(64), 1, 64);
  };
  EXPECT_EQ(Run("bar.sync 0;", 32), counting(64));
  EXPECT_NE(Run("", 32), counting(64));
  Setting Mode("GNNC_SIM_LANES_APART", "1");
  EXPECT_EQ(Run("bar.warp.sync -1;", 1), counting(64));
  EXPECT_NE(Run("", 1), counting(64));
}

TEST(Blocks, RunInAnOrderThatTheSeedFixes) {
  auto Order = [](const char *Seed) {
    Setting Chosen("GNNC_SIM_SEED", Seed);
    Words Got = Card().run("atom.global.add.u32 %r0, [%data+64], 1;"
                           "mad.wide.u32 %d0, %r0, 4, %data;"
                           "st.global.b32 [%d0], %ctaid.x;",
                           Words(17), 16, 1);
    EXPECT_EQ(machine().Counted.Kernels["k"].Atomics, 16U);
    return Got;
  };
  EXPECT_EQ(Order("0"), counting(17));
  EXPECT_NE(Order("7"), counting(17));
  EXPECT_EQ(Order("7"), Order("7"));
}

TEST(Blocks, KnowTheSizeOfTheirGrid) {
  EXPECT_EQ(Card().run("st.global.b32 [%data], %nctaid.x;", Words(1), 5, 1),
            Words{5});
}

TEST(Blocks, CountSectorsAndFloatAtomics) {
  Setting File("GNNC_SIM_COUNTS", "/dev/null");
  Card Gpu;
  Gpu.run("ld.global.b32 %r0, [%own]; ld.global.b32 %r0, [%own];"
          "red.global.add.f32 [%data], 0f3F800000;",
          Words(32), 3);
  const KernelCounts &Counted = machine().Counted.Kernels["k"];
  EXPECT_EQ(Counted.Sectors, 3U * (4 + 4 + 1));
  EXPECT_EQ(Counted.BlockSectors, 3U * 4);
  EXPECT_EQ(Counted.LaunchSectors, 4U);
  EXPECT_EQ(Counted.FloatAtomics, 96U);
  EXPECT_EQ(Counted.Instructions, 3U * 7);
}

std::string registers(int First, int Count) {
  std::string List = " {%r" + std::to_string(First);
  for (int I = 1; I < Count; ++I)
    List += ", %r" + std::to_string(First + I);
  return List + "}";
}

/// D = A B + C, on tiles at 0, 1024, 2048 and 3072 bytes. B is column-major
/// with a stride of 32.
std::string tileProduct(const std::string &Type, const std::string &Layouts) {
  int Count = Type == "f16" ? 8 : 4;
  std::string A = registers(0, Count);
  std::string B = registers(8, Count);
  std::string C = registers(16, 8);
  std::string Shape = ".sync.aligned.m16n16k16.";
  return "wmma.load.a" + Shape + "row.global." + Type + A + ", [%data];" +
         "wmma.load.b" + Shape + "col." + Type + B + ", [%data+1024], 32;" +
         "wmma.load.c" + Shape + "row.f32" + C + ", [%data+2048], 16;" +
         "wmma.mma" + Shape + Layouts +
         (Type == "f16" ? ".f32.f32" : ".f32.bf16.bf16.f32") + C + "," + A +
         "," + B + "," + C + ";wmma.store.d" + Shape + "col.f32 [%data+3072]," +
         C + ";";
}

template <typename Format>
bool multipliesTiles(const std::string &Type, const std::string &Layouts) {
  auto Value = [](int Row, int Column, int Salt) {
    return static_cast<float>((Row * 7 + Column * Salt) % 11 - 5);
  };
  std::array<uint16_t, 1024> Inputs{};
  Words Data(1024);
  for (int I = 0; I < 256; ++I) {
    Inputs[I] = Format::narrow(Value(I / 16, I % 16, 3));
    Inputs[512 + I / 16 * 32 + I % 16] =
        Format::narrow(Value(I % 16, I / 16, 5));
    Data[512 + I] = std::bit_cast<uint32_t>(static_cast<float>(I));
  }
  std::memcpy(Data.data(), &Inputs, sizeof(Inputs));
  Words Got = Card().run(tileProduct(Type, Layouts), Data);
  for (int I = 0; I < 256; ++I) {
    auto Sum = static_cast<float>(I);
    for (int K = 0; K < 16; ++K)
      Sum += Value(I / 16, K, 3) * Value(K, I % 16, 5);
    if (std::bit_cast<float>(Got[768 + I % 16 * 16 + I / 16]) != Sum)
      return false;
  }
  return true;
}

TEST(TensorCores, MultiplyOpaqueFragments) {
  EXPECT_TRUE(multipliesTiles<Half>("f16", "row.col"));
  EXPECT_TRUE(multipliesTiles<BFloat>("bf16", "row.col"));
  EXPECT_FALSE(multipliesTiles<Half>("f16", "row.row"));
}

TEST(TensorCores, MultiplyTf32InTheLayoutOfTheIsa) {
  auto A = [](int Row, int K) {
    return static_cast<float>((Row * 3 + K * 5) % 11 - 5);
  };
  auto B = [](int K, int Column) {
    return static_cast<float>((K * 7 + Column * 2) % 13 - 6);
  };
  // Each lane has six words for its operands, and four for its results.
  Words Data(320);
  for (int Lane = 0; Lane < 32; ++Lane) {
    int Group = Lane / 4, K = Lane % 4;
    std::array Own = {A(Group, K),         A(Group + 8, K), A(Group, K + 4),
                      A(Group + 8, K + 4), B(K, Group),     B(K + 4, Group)};
    // TF32 has no room for the lowest bit.
    for (int I = 0; I < 6; ++I)
      Data[I * 32 + Lane] = std::bit_cast<uint32_t>(Own[I]) | 1;
  }
  std::string Body;
  for (int I = 0; I < 10; ++I)
    Body += fmt::format("ld.global.b32 %r{}, [%own+{}];", I, I * 128);
  Body += "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32" +
          registers(6, 4) + "," + registers(0, 4) + "," + registers(4, 2) +
          "," + registers(6, 4) + ";";
  for (int I = 6; I < 10; ++I)
    Body += fmt::format("st.global.b32 [%own+{}], %r{};", I * 128, I);
  Words Got = Card().run(Body, Data);
  for (int I = 0; I < 128; ++I) {
    int Row = I % 32 / 4 + I / 64 * 8, Column = I % 4 * 2 + I / 32 % 2;
    float Sum = 0;
    for (int K = 0; K < 8; ++K)
      Sum += A(Row, K) * B(K, Column);
    EXPECT_EQ(std::bit_cast<float>(Got[192 + I]), Sum) << Row << ", " << Column;
  }
}

TEST(Refusals, AtLoading) {
  const std::vector<std::pair<std::string, const char *>> Cases = {
      {"frobnicate.b32 %r0;", "line 10: frobnicate.b32: unknown instruction"},
      {"add.rz.f32 %r0, %r0, %r0;", "unknown modifier .rz"},
      {"add.s32 %r0, %r0, %d0;", "wrong width"},
      {"add.s32 %r0, %r0;", "too few operands"},
      {"not.b32 %r0, %r0, %r0;", "too many operands"},
      {"mov.b32 %r40, 0;", "not a register"},
      {"bra nowhere;", "unknown label"},
      {"add.rn.bf16 %h0, %h0, %h0;", "needs .target sm_90"},
      {".shared .b8 s[49153];", "bytes of shared memory"},
      {"}", "unexpected 'ret'"}};
  Card Gpu;
  for (const auto &Case : Cases)
    EXPECT_TRUE(refuses(CUDA_ERROR_INVALID_PTX, Case.second, [&] {
      return Gpu.load(kernel(Case.first));
    })) << Case.first;
}

TEST(Refusals, WhileRunning) {
  struct Case {
    std::string Body;
    CUresult Code;
    const char *Message;
  };
  std::string Low = "setp.lt.u32 %p0, %t, 16;";
  std::string Load =
      "wmma.load.a.sync.aligned.row.m16n16k16.f16" + registers(0, 8);
  const std::vector<Case> Cases = {
      {"ld.global.b32 %r0, [%own+3844];", CUDA_ERROR_ILLEGAL_ADDRESS,
       "PTX line 10, block 0, warp 1: lane 31 makes an out-of-bounds access"},
      {"st.global.b32 [%own+-4], 0;", CUDA_ERROR_ILLEGAL_ADDRESS, "offset -4"},
      {"ld.b32 %r0, [0];", CUDA_ERROR_ILLEGAL_ADDRESS, "no allocation"},
      {"ld.global.v2.b32 {%r0, %r1}, [%own];", CUDA_ERROR_MISALIGNED_ADDRESS,
       "lane 1 makes a misaligned access of 8 bytes"},
      {".shared .align 4 .b8 s[8]; st.shared.b32 [s+8], 0;",
       CUDA_ERROR_ILLEGAL_ADDRESS, "shared memory"},
      {".local .align 4 .b8 l[8]; st.local.b32 [l+8], 0;",
       CUDA_ERROR_ILLEGAL_ADDRESS, "local memory"},
      {"ld.global.nc.b32 %r0, [%own]; st.global.b32 [%own], 1;",
       CUDA_ERROR_LAUNCH_FAILED, "reads it with ld.global.nc"},
      {"bar.warp.sync 0xffff;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "its own"},
      {Low + "selp.b32 %r0, 0xffff, -1, %p0; bar.warp.sync %r0;",
       CUDA_ERROR_ILLEGAL_INSTRUCTION, "different member masks"},
      {Low + "@%p0 exit; shfl.sync.idx.b32 %r0, %t, 0, 31, -1;",
       CUDA_ERROR_ILLEGAL_INSTRUCTION, "has exited"},
      {Low + "@%p0 bar.warp.sync -1; bar.sync 0;", CUDA_ERROR_LAUNCH_FAILED,
       "deadlock"},
      {"setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 0;",
       CUDA_ERROR_LAUNCH_FAILED, "different barriers"},
      {"list: .branchtargets next; brx.idx %t, list; next:",
       CUDA_ERROR_INVALID_PC, "past its list"},
      {Low + "@%p0 exit;" + Load + ", [%data];", CUDA_ERROR_LAUNCH_FAILED,
       "all 32 lanes"},
      {Load + ", [%own];", CUDA_ERROR_ILLEGAL_INSTRUCTION, "different addr"},
      {Load + ", [%data+16];", CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned"},
      {Load + ", [%data], 24;", CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned"},
      {Load + ", [%data], 0;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "below 16"},
      {"trap;", CUDA_ERROR_LAUNCH_FAILED, "trapped"}};
  for (const Case &C : Cases) {
    Card Gpu;
    ASSERT_EQ(Gpu.load(kernel(C.Body)), CUDA_SUCCESS);
    ASSERT_EQ(Gpu.launch(Gpu.upload(Words(1024)), 1, 64), CUDA_SUCCESS);
    EXPECT_TRUE(refuses(C.Code, C.Message, cuCtxSynchronize)) << C.Body;
    EXPECT_EQ(Gpu.launch(0), C.Code) << "a fault is sticky";
  }
}

} // namespace
