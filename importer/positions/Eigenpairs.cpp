// A small graph is solved densely, and a large one by subspace iteration.
// Unlike Lanczos on one vector, that finds every copy of a repeated eigenvalue,
// as rings and grids have. Each round applies a Chebyshev polynomial, or else
// the inverse: a graph with tiny eigenvalues, for which polynomials are slow,
// usually has small cuts and so a sparse Cholesky factor.

#include "importer/positions/Eigenpairs.h"

#include "runtime/data/formats/Limits.h"

#include <eigen3/Eigen/Eigenvalues>
#include <eigen3/Eigen/QR>
#include <eigen3/Eigen/SparseCholesky>
#include <fmt/format.h>

#include <optional>
#include <random>

namespace gnnc::importer {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
/// Vectors side by side, so that an edge reads one run of memory.
using Block =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Sparse = Eigen::SparseMatrix<double>;
using Order = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;

/// In multiply-adds.
constexpr double MostWork = 1e12;
/// Above every eigenvalue, which is at most 2.
constexpr double Ceiling = 2.01;

/// Further vectors speed up the last that is wanted.
Index blockWidth(int Count) { return Count + 1 + std::max(8, Count / 2); }

std::vector<Eigenpair> afterFirst(const Eigen::VectorXd &Values,
                                  const auto &Vectors, int Count) {
  std::vector<Eigenpair> Pairs;
  for (Index I = 1; I <= Count; ++I)
    Pairs.push_back(
        {Values[I], {Vectors.col(I).begin(), Vectors.col(I).end()}});
  return Pairs;
}

std::vector<Eigenpair> solveDensely(const NodeMatrix &Adjacent, int Count) {
  MatrixXd Laplacian = MatrixXd::Identity(Adjacent.rows(), Adjacent.rows());
  for (int32_t Row = 0; Row < Adjacent.rows(); ++Row)
    for (const auto &[Column, Value] : Adjacent.row(Row))
      Laplacian(Row, Column) = -Value;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> Solved(Laplacian);
  return afterFirst(Solved.eigenvalues(), Solved.eigenvectors(), Count);
}

/// Whether the Cholesky factor has at most `Most` entries, and is quick to
/// make. It stops at either limit, as Eigen's own analysis does not.
bool hasSparseFactor(const Sparse &Upper, double Most) {
  std::vector<Index> Parent(Upper.cols(), -1), Mark(Upper.cols(), -1);
  std::vector<double> Heights(Upper.cols());
  double Entries = 0, Work = 0;
  for (Index Column = 0; Column < Upper.cols(); ++Column) {
    Mark[Column] = Column;
    for (Sparse::InnerIterator Each(Upper, Column); Each; ++Each) {
      for (Index I = Each.index(); Mark[I] != Column; I = Parent[I]) {
        if (Parent[I] < 0)
          Parent[I] = Column;
        Mark[I] = Column;
        ++Entries;
        Work += ++Heights[I];
      }
    }
    if (Entries > Most || Work > MostWork / 10)
      return false;
  }
  return true;
}

/// Solves equations of the Laplacian, shifted just enough to be definite.
class Inverse {
public:
  /// False if the factor would have over `Most` entries.
  bool factor(const NodeMatrix &Adjacent, double Most) {
    constexpr double Shift = 1e-12;
    Sparse Laplacian(Adjacent.rows(), Adjacent.rows());
    Laplacian.reserve(std::ssize(Adjacent.Entries) + Adjacent.rows());
    for (int32_t Column = 0; Column < Adjacent.rows(); ++Column) {
      Laplacian.startVec(Column);
      Laplacian.insertBack(Column, Column) = 1 + Shift;
      for (const auto &[Row, Value] : Adjacent.row(Column))
        if (Row > Column)
          Laplacian.insertBack(Row, Column) = -Value;
    }
    Laplacian.finalize();
    Eigen::AMDOrdering<int>()(Laplacian.selfadjointView<Eigen::Lower>(), Back);
    Forth = Back.inverse();
    Sparse Ordered(Adjacent.rows(), Adjacent.rows());
    Ordered.selfadjointView<Eigen::Upper>() =
        Laplacian.selfadjointView<Eigen::Lower>().twistedBy(Forth);
    return hasSparseFactor(Ordered, Most) &&
           Factor.compute(Ordered).info() == Eigen::Success;
  }

  double entries() const {
    return static_cast<double>(Factor.matrixL().nestedExpression().nonZeros());
  }

  void applyTo(Block &Vectors) const {
    for (Index I = 0; I < Vectors.cols(); ++I) {
      const Eigen::VectorXd Given = Forth * Eigen::VectorXd(Vectors.col(I));
      const Eigen::VectorXd Solved = Factor.solve(Given);
      Vectors.col(I) = Eigen::VectorXd(Back * Solved);
    }
  }

private:
  Order Forth, Back;
  Eigen::SimplicialLDLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>>
      Factor;
};

class SubspaceIteration {
public:
  SubspaceIteration(const NodeMatrix &Adjacent, std::span<const double> Null,
                    int Count, uint64_t Memory)
      : Adjacent(Adjacent), Null(Null), Count(Count), Nodes(Adjacent.rows()),
        Width(blockWidth(Count)),
        Entries(static_cast<double>(Nodes + std::ssize(Adjacent.Entries))) {
    // Two blocks here, two while orthogonalising, and one for a product.
    const uint64_t Needed = 5 * sizeof(double) * Nodes * Width;
    if (Needed > Memory)
      throw data::LimitError(fmt::format(
          "the eigenvectors of {} connected nodes need {} more than the budget "
          "leaves; ask for fewer, or raise --memory-limit",
          Nodes, formatBytes(Needed - Memory)));
    constexpr double UsualProducts = 500, UsualRounds = 10;
    expect((UsualProducts * productWork()) + (UsualRounds * roundWork()));
    constexpr double BytesForAnEntry = 12;
    MostInFactor =
        std::min({(32 * Entries) + 1e6, double{INT32_MAX},
                  static_cast<double>(Memory - Needed) / BytesForAnEntry});
  }

  std::vector<Eigenpair> run(const std::function<void()> &Progress) {
    std::mt19937_64 Bits;
    Vectors.resize(Nodes, Width);
    Scratch.setZero(Nodes, Width);
    for (double &Each : std::span(Vectors.data(), Vectors.size()))
      Each = (static_cast<double>(Bits() >> 11U) * 0x1p-53) - 0.5;
    // Below this, polynomials of degree 1,000 would be needed.
    constexpr double Tiny = 2e-3;
    bool HasTried = false;
    for (int Round = 0;; ++Round) {
      const double Excess = project();
      if (Excess <= 1)
        return afterFirst(Values, Vectors, Count);
      if (Values[Count] < Tiny && !std::exchange(HasTried, true) &&
          !Solver.emplace().factor(Adjacent, MostInFactor))
        Solver.reset();
      if (Solver) {
        Solver->applyTo(Vectors);
        Spent += 2 * Solver->entries() * static_cast<double>(Width);
        expect(0);
      } else {
        filter(Excess, Round);
      }
      Progress();
    }
  }

private:
  double productWork() const { return Entries * static_cast<double>(Width); }
  double roundWork() const {
    return 5 * static_cast<double>(Nodes * Width * Width);
  }

  void expect(double Work) const {
    if (!(Spent + Work <= MostWork))
      throw data::LimitError(fmt::format(
          "the eigenvectors of {} connected nodes would take over {:.0e} "
          "operations, which is the limit; ask for fewer, or use "
          "--random-walk-pe",
          Nodes, MostWork));
  }

  /// Scratch = Scale * (L - Centre) Vectors - Kept * Scratch.
  void multiply(double Scale, double Centre, double Kept) {
    for (int32_t Row = 0; Row < Nodes; ++Row) {
      auto Out = Scratch.row(Row);
      Out = (Scale * (1 - Centre) * Vectors.row(Row)) - (Kept * Out);
      for (const auto &[Column, Value] : Adjacent.row(Row))
        Out -= Scale * Value * Vectors.row(Column);
    }
    Spent += productWork();
  }

  /// Turns the vectors into the best eigenvectors that they span. Gives the
  /// largest ratio of a wanted one's residual to its tolerance.
  double project() {
    {
      MatrixXd Columns = Vectors;
      Columns.col(0) = Eigen::VectorXd::Map(Null.data(), Nodes);
      const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> Factors(Columns);
      const MatrixXd Basis =
          Factors.householderQ() * MatrixXd::Identity(Nodes, Width);
      Vectors = Basis;
    }
    multiply(1, 0, 0);
    const MatrixXd Projected = Vectors.transpose() * Scratch;
    const Eigen::SelfAdjointEigenSolver<MatrixXd> Solved(Projected);
    Values = Solved.eigenvalues();
    Scratch.noalias() = Vectors * Solved.eigenvectors();
    Vectors.swap(Scratch);
    multiply(1, 0, 0);
    Spent += roundWork();
    double Excess = 0;
    for (Index I = 1; I <= Count; ++I)
      Excess = std::max(Excess,
                        (Scratch.col(I) - (Values[I] * Vectors.col(I))).norm() /
                            std::max(1e-8 * Values[I], 1e-13));
    return Excess;
  }

  /// Damps what lies above the block's values.
  void filter(double Excess, int Round) {
    // The last value that is wanted may fill the rest of the block.
    const double Cut = std::max(Values[Width - 1], 1.001 * Values[Count]);
    const double Centre = (Ceiling + Cut) / 2, Radius = (Ceiling - Cut) / 2;
    const auto GrowthAt = [&](double Value) {
      return std::acosh((Centre - Value) / Radius);
    };
    // The first rounds' values say little about the gap.
    constexpr int FirstTelling = 6;
    expect(Round < FirstTelling
               ? 0
               : productWork() * std::log(Excess) / GrowthAt(Values[Count]));
    // More growth would let the rounding errors of low vectors swamp the rest.
    const int Degree =
        static_cast<int>(std::clamp(std::log(1e12) / GrowthAt(0), 2.0, 100.0));
    for (int Step = 0; Step < Degree; ++Step) {
      multiply((Step == 0 ? 1 : 2) / Radius, Centre, Step == 0 ? 0 : 1);
      Vectors.swap(Scratch);
    }
  }

  const NodeMatrix &Adjacent;
  std::span<const double> Null;
  int Count;
  Index Nodes, Width;
  double Entries, MostInFactor, Spent = 0;
  Block Vectors, Scratch;
  Eigen::VectorXd Values;
  std::optional<Inverse> Solver;
};

} // namespace

std::vector<Eigenpair> lowestEigenpairs(const NodeMatrix &Adjacent,
                                        std::span<const double> Null, int Count,
                                        uint64_t Memory,
                                        const std::function<void()> &Progress) {
  constexpr Index MostDense = 160;
  if (Adjacent.rows() <= std::max(MostDense, 4 * blockWidth(Count)))
    return solveDensely(Adjacent, Count);
  return SubspaceIteration(Adjacent, Null, Count, Memory).run(Progress);
}

} // namespace gnnc::importer
