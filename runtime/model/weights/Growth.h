// A parameter grows with the categories that its axes stand for.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_GROWTH_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_GROWTH_H

#include "runtime/model/weights/WeightsFile.h"

namespace gnnc {

/// Where the elements of a saved parameter lie in the model's, which may be
/// larger.
class Growth {
public:
  /// Nothing if the categories do not explain how `Saved`, the shape of one row
  /// in the file, differs from the parameter's. A label grows only if it has
  /// names and `OfClasses` allows it.
  static std::optional<Growth> find(const plan::Model &Model,
                                    const plan::Parameter &Declared,
                                    std::span<const int64_t> Saved,
                                    const WeightsFile &File, bool OfClasses);

  /// Copies one saved row over its part of `To`.
  void copy(std::span<const float> Saved, std::span<float> To) const;
  /// Gives each new class the mean of the saved ones, so that it never has the
  /// highest score of a linear head.
  void averageNewClasses(std::span<float> To) const;

private:
  struct NewClasses {
    size_t Axis;
    plan::CategoryPart Part;
    int64_t Saved, Now;
  };

  std::vector<int64_t> Shape;
  /// For each axis, the place of each saved position.
  std::vector<std::vector<int64_t>> Places;
  std::vector<NewClasses> Classes;
};

} // namespace gnnc

#endif
