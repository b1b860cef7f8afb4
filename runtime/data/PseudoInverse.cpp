#include "runtime/data/PseudoInverse.h"

#include <eigen3/Eigen/SVD>

namespace gnnc::data {

std::vector<double> pseudoInverse(std::span<const double> Matrix, size_t Size) {
  const auto Rows = static_cast<Eigen::Index>(Size);
  // A square matrix needs no QR step, which would take long to compile.
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> Factors(
      Eigen::MatrixXd::Map(Matrix.data(), Rows, Rows), Eigen::ComputeFullV);
  const Eigen::VectorXd &Values = Factors.singularValues();
  const Eigen::MatrixXd &Vectors = Factors.matrixV();
  // Rounding leaves a zero at about 1e-16 of the largest value.
  constexpr double Negligible = 1e-13;
  std::vector<double> Inverse(Size * Size);
  for (Eigen::Index K = 0; K < Rows && Values[K] > Negligible * Values[0]; ++K)
    for (Eigen::Index I = 0; I < Rows; ++I)
      Eigen::VectorXd::Map(&Inverse[I * Rows], Rows) +=
          Vectors.col(K) * (Vectors(I, K) / Values[K]);
  return Inverse;
}

} // namespace gnnc::data
