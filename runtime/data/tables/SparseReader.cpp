// Gathers a float field from sparse cells, without ever holding its zeros.

#include "runtime/data/Schema.h"
#include "runtime/data/SparseRows.h"
#include "runtime/data/tables/FieldReader.h"

#include <bit>

namespace gnnc::data {
namespace {

class SparseReader final : public FieldReader {
public:
  SparseReader(FieldInput Input, std::unique_ptr<FieldReader> DenseReader)
      : FieldReader(std::move(Input)), Dense(std::move(DenseReader)),
        Width(widthOf(In.Declared)) {}

  void read(int64_t Row) override {
    const size_t Column = In.Columns.front();
    const Cell &Value = In.Table.Cells[Column];
    // The dense reader also explains a wrong width.
    const bool Fits = Value.Kind == Cell::Type::Sparse &&
                      Value.Size == static_cast<size_t>(Width);
    if (Row == 0 && Fits)
      Dense.reset();
    if (Dense) {
      Dense->read(Row);
      return;
    }
    if (!Fits)
      refuse(Row, Column, "is not a row of the matrix that the field began as");
    const SparseCell &Given = Value.sparse();
    for (size_t I = 0; I < Given.Values.size(); ++I) {
      const float Narrow = toFloat(Given.Values[I], Row, Column);
      if (std::bit_cast<uint32_t>(Narrow) == 0)
        continue;
      Columns.append(Given.Columns[I]);
      Values.append(Narrow);
    }
    Offsets.append(std::ssize(Values));
  }

  Field finish() override {
    if (Dense)
      return Dense->finish();
    Field Result{.Name = In.Declared.Name, .Width = Width};
    setSparse(Result,
              {std::move(Offsets), std::move(Columns), std::move(Values)});
    return Result;
  }

private:
  /// Null once the first cell has turned out to be sparse.
  std::unique_ptr<FieldReader> Dense;
  int64_t Width;
  Array<int64_t> Offsets = Array<int64_t>(1);
  Array<int32_t> Columns;
  Array<float> Values;
};

} // namespace

std::unique_ptr<FieldReader> keepingSparse(const FieldInput &Input,
                                           std::unique_ptr<FieldReader> Dense) {
  if (Input.Columns.size() > 1 || widthOf(Input.Declared) == 1)
    return Dense;
  return std::make_unique<SparseReader>(Input, std::move(Dense));
}

} // namespace gnnc::data
