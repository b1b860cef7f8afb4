#include "runtime/device/cuda/Blas.h"

#include "runtime/support/Error.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace gnnc::cuda {
namespace {

/// The header overloads cublasGemmEx. The cast picks the exported function.
using GemmFunction =
    decltype(static_cast<cublasStatus_t (*)(
                 cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                 int, const void *, const void *, cudaDataType, int,
                 const void *, cudaDataType, int, const void *, void *,
                 cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t)>(
        &cublasGemmEx));

/// These have the same signatures in cuBLAS 12 and 13.
struct Symbols {
  explicit Symbols(void *Library) {
    auto Resolve = [&]<typename Function>(Function &Entry, const char *Name) {
      Entry = reinterpret_cast<Function>(dlsym(Library, Name));
      if (!Entry)
        throw Error(fmt::format("cuBLAS has no {}; install it again", Name));
    };
    Resolve(Create, "cublasCreate_v2");
    Resolve(Destroy, "cublasDestroy_v2");
    Resolve(SetStream, "cublasSetStream_v2");
    Resolve(SetWorkspace, "cublasSetWorkspace_v2");
    Resolve(SetMathMode, "cublasSetMathMode");
    Resolve(GetStatusString, "cublasGetStatusString");
    Resolve(GemmEx, "cublasGemmEx");
  }

  void check(cublasStatus_t Status, const char *Action) const {
    if (Status != CUBLAS_STATUS_SUCCESS)
      throw Error(fmt::format("cuBLAS cannot {}: {} (status {})", Action,
                              GetStatusString(Status),
                              static_cast<int>(Status)));
  }

  decltype(&cublasCreate_v2) Create = nullptr;
  decltype(&cublasDestroy_v2) Destroy = nullptr;
  decltype(&cublasSetStream_v2) SetStream = nullptr;
  decltype(&cublasSetWorkspace_v2) SetWorkspace = nullptr;
  decltype(&cublasSetMathMode) SetMathMode = nullptr;
  decltype(&cublasGetStatusString) GetStatusString = nullptr;
  GemmFunction GemmEx = nullptr;
};

/// Rows of a row-major matrix, which cuBLAS sees as its transpose.
struct Matrix {
  Address Start;
  plan::ElementType Type;
  int64_t Width, FirstRow = 0;

  [[nodiscard]] void *data() const {
    int64_t Bytes = Type == plan::ElementType::F32 ? 4 : 2;
    return pointerTo<void>(Start + FirstRow * Width * Bytes);
  }
  [[nodiscard]] cudaDataType dataType() const {
    if (Type == plan::ElementType::F32)
      return CUDA_R_32F;
    return Type == plan::ElementType::F16 ? CUDA_R_16F : CUDA_R_16BF;
  }
};

} // namespace

/// Such as 1204 for 12.4, or 0 if the library does not say.
static int versionOf(void *Library) {
  auto Get = reinterpret_cast<decltype(&cublasGetProperty)>(
      dlsym(Library, "cublasGetProperty"));
  int Major = 0, Minor = 0;
  if (Get) {
    Get(MAJOR_VERSION, &Major);
    Get(MINOR_VERSION, &Minor);
  }
  return (100 * Major) + Minor;
}

static void *openLibrary(const Context &Gpu) {
  // cuBLAS 13 needs a driver for CUDA 13, and has no code for V100.
  bool Runs13 = Gpu.api().Version >= 13000 && Gpu.sm() >= 75;
  // Code for Blackwell came with 12.8.
  int Oldest = Gpu.sm() >= 100 ? 1208 : 1200;
  std::vector<std::string> Folders = {""};
  if (const char *Home = std::getenv("CUDA_HOME"); Home && *Home)
    Folders.push_back(std::string(Home) + "/lib64/");
  Folders.emplace_back("/usr/local/cuda/lib64/");
  std::string TooOld;
  for (int Major = Runs13 ? 13 : 12; Major >= 12; --Major) {
    for (const std::string &Folder : Folders) {
      std::string Path = fmt::format("{}libcublas.so.{}", Folder, Major);
      void *Library = dlopen(Path.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (!Library)
        continue;
      int Version = versionOf(Library);
      if (Version >= Oldest)
        return Library;
      dlclose(Library);
      TooOld =
          fmt::format(", but {} is {}.{}", Path, Version / 100, Version % 100);
    }
  }
  throw Error(fmt::format(
      "{} with this driver needs cuBLAS 12{}{}{}; install it, or add its "
      "folder to LD_LIBRARY_PATH",
      Gpu.name(),
      Oldest > 1200 ? fmt::format(".{} or later", Oldest % 100) : "",
      Runs13 ? " (libcublas.so.12 or .13)" : " (libcublas.so.12)", TooOld));
}

struct Blas::Session {
  explicit Session(const Context &Gpu)
      : Gpu(Gpu), Api(openLibrary(Gpu)), Handle(nullptr, Api.Destroy) {}
  ~Session() {
    Handle.reset();
    if (Workspace)
      Gpu.api().MemFree(Workspace);
  }

  /// C = op(A) op(B) + Kept C, where C has `Columns` columns and op(B) has
  /// `Terms` rows.
  void multiply(Matrix A, cublasOperation_t OpA, Matrix B,
                cublasOperation_t OpB, Matrix C, int Columns, int Terms,
                float Kept) const {
    const float One = 1;
    Api.check(Api.GemmEx(Handle.get(), OpA, OpB, C.Width, Columns, Terms, &One,
                         A.data(), A.dataType(), A.Width, B.data(),
                         B.dataType(), std::max<int>(B.Width, 1), &Kept,
                         C.data(), C.dataType(), C.Width, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT),
              "multiply");
  }

  const Context &Gpu;
  Symbols Api;
  Owned<cublasHandle_t, cublasStatus_t> Handle;
  CUdeviceptr Workspace = 0;
};

// The sizes that cuBLAS's manual recommends.
size_t Blas::workspaceBytes() const {
  return size_t{Own->Gpu.sm() >= 90 ? 32U : 4U} << 20;
}

Blas::Blas(const Context &Gpu) : Own(std::make_unique<Session>(Gpu)) {
  const Symbols &Api = Own->Api;
  cublasHandle_t Handle = nullptr;
  Api.check(Api.Create(&Handle), "start");
  Own->Handle.reset(Handle);
  Api.check(
      Api.SetMathMode(Handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
      "start");
  // Without its own workspace, cuBLAS would allocate one inside every graph.
  Gpu.api().check(Gpu.api().MemAlloc(&Own->Workspace, workspaceBytes()),
                  "allocate cuBLAS's workspace");
  followStream();
}

// Setting a stream drops the workspace.
void Blas::followStream() const {
  const Symbols &Api = Own->Api;
  Api.check(Api.SetStream(Own->Handle.get(), Own->Gpu.stream()), "start");
  Api.check(Api.SetWorkspace(Own->Handle.get(), pointerTo<void>(Own->Workspace),
                             workspaceBytes()),
            "start");
}

Blas::~Blas() = default;

/// cuBLAS counts in 32 bits, so a tall product goes in pieces of rows.
template <typename F> static void forEachPiece(const DenseProduct &P, F Visit) {
  int64_t Rows = P.Rows * P.RowFactor;
  int64_t Widest = std::max({P.K, P.N, int64_t{1}});
  if (Widest > INT32_MAX)
    throw Error(fmt::format("a width of {} is too large for cuBLAS", Widest));
  // Whole groups of rows keep every piece as well aligned as the first.
  constexpr int64_t Group = 256;
  int64_t Most = INT32_MAX / Widest;
  Most -= Most > Group ? Most % Group : 0;
  for (int64_t First = 0; First < Rows; First += Most)
    Visit(First, static_cast<int>(std::min(Most, Rows - First)));
}

// C^T = W^T A^T.
void Blas::product(const DenseProduct &P) const {
  if (P.N > 0)
    forEachPiece(P, [&](int64_t First, int Rows) {
      Own->multiply({P.Right, P.OperandType, P.Transposed ? P.K : P.N},
                    P.Transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                    {P.Left, P.OperandType, P.K, First}, CUBLAS_OP_N,
                    {P.Result, P.ResultType, P.N, First}, Rows, P.K, 0);
    });
}

// W^T = G^T A.
void Blas::outerSum(const DenseProduct &P) const {
  if (P.Rows * P.RowFactor == 0 || P.K * P.N == 0)
    return Own->Gpu.zero(P.Result, P.K * P.N * sizeof(float));
  forEachPiece(P, [&](int64_t First, int Rows) {
    Own->multiply({P.Right, P.OperandType, P.N, First}, CUBLAS_OP_N,
                  {P.Left, P.OperandType, P.K, First}, CUBLAS_OP_T,
                  {P.Result, plan::ElementType::F32, P.N}, P.K, Rows,
                  First == 0 ? 0 : 1);
  });
}

} // namespace gnnc::cuda
