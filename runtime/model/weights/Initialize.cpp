#include "runtime/model/weights/Initialize.h"

#include "runtime/data/Encoding.h"
#include "runtime/data/Totals.h"

#include <cmath>
#include <numbers>
#include <random>

namespace gnnc {
namespace {

/// The standard fixes the generator's bits, but not its distributions'.
class Draws {
public:
  Draws(uint64_t Seed, const std::string &Name) {
    std::vector<uint32_t> Words = {static_cast<uint32_t>(Seed),
                                   static_cast<uint32_t>(Seed >> 32)};
    Words.insert(Words.end(), Name.begin(), Name.end());
    std::seed_seq Sequence(Words.begin(), Words.end());
    Bits.seed(Sequence);
  }

  /// Strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(Bits() >> 12) + 0.5) * 0x1p-52;
  }

  double normal() {
    double Radius = std::sqrt(-2 * std::log(uniform()));
    return Radius * std::cos(2 * std::numbers::pi * uniform());
  }

  void skip(uint64_t Uniforms) { Bits.discard(Uniforms); }

private:
  std::mt19937_64 Bits;
};

double glorotBound(std::span<const int64_t> Shape) {
  int64_t Fans = Shape.back() + (Shape.size() > 1 ? Shape.end()[-2] : 1);
  return std::sqrt(6.0 / static_cast<double>(Fans));
}

/// Welford's running moments.
struct Moments {
  double Count = 0, Mean = 0, Squares = 0;

  void add(double Value) {
    double Step = Value - Mean;
    Mean += Step / ++Count;
    Squares += Step * (Value - Mean);
  }

  void merge(const Moments &Other) {
    if (Other.Count == 0)
      return;
    double Step = Other.Mean - Mean,
           Share = Other.Count / (Count + Other.Count);
    Mean += Step * Share;
    Squares += Other.Squares + (Step * Step * Count * Share);
    Count += Other.Count;
  }
};

} // namespace

void initialize(const ParameterSlot &Slot, uint64_t Seed,
                std::span<float> Values) {
  const plan::Parameter &Declared = *Slot.Declared;
  if (Declared.Init == plan::InitKind::Constant) {
    std::ranges::fill(Values, static_cast<float>(Declared.InitValue));
    return;
  }
  Draws Random(Seed, Declared.Name);
  double Scale = Declared.Init == plan::InitKind::Glorot
                     ? glorotBound(Slot.wholeShape())
                     : Declared.InitValue;
  bool Normal = Declared.Init == plan::InitKind::Normal;
  auto Draw = [&] {
    return static_cast<float>(
        Scale * (Normal ? Random.normal() : (2 * Random.uniform()) - 1));
  };
  if (!Slot.isDivided()) {
    std::ranges::generate(Values, Draw);
    return;
  }
  for (int64_t Row = 0, Passed = 0; Row < Slot.Shape[0]; ++Row) {
    const int64_t Width = std::ssize(Values) / Slot.Shape[0];
    const int64_t Global = (*Slot.Table->InPart->Global)[Row];
    Random.skip((Global - Passed) * Width * (Normal ? 2 : 1));
    std::ranges::generate(Values.subspan(Row * Width, Width), Draw);
    Passed = Global + 1;
  }
}

data::RowFilter measuredRows(const data::Dataset &Data,
                             const data::Table &Table, data::RowFilter InTime) {
  const data::Field *Counted = Table.findField(plan::CountedField);
  return [&Data, &Table, Splits = Table.Splits,
          UseAll = data::countValue(Data, Table, Table.Splits->span(),
                                    data::Split::Train) == 0,
          Ones = Counted ? Counted->Floats : Lazy<Array<float>>(),
          InTime = std::move(InTime)](int64_t Row) {
    return data::owns(Data, Table, static_cast<int32_t>(Row)) &&
           (UseAll || (*Splits)[Row] == data::Split::Train) && InTime(Row) &&
           (Ones->empty() || (*Ones)[Row] != 0);
  };
}

void measureField(const data::Dataset &Data, const data::Table &Table,
                  const data::Field &Field, const data::RowFilter &InTime,
                  std::span<float> Mean, std::span<float> Deviation) {
  std::span<const float> Values = Field.Floats->span();
  std::span<const float> TookMean;
  if (Field.Encoded && !Field.Encoded->Fill.empty())
    TookMean = Field.Empty->span();
  const data::RowFilter IsMeasured = measuredRows(Data, Table, InTime);
  std::vector<Moments> Own(Field.Width), Columns(Field.Width);
  for (int64_t Row = 0; Row < data::floatRows(Table); ++Row) {
    if (!IsMeasured(Row))
      continue;
    for (int64_t I = 0; I < Field.Width; ++I)
      if (const int64_t Place = (Row * Field.Width) + I;
          !std::isnan(Values[Place]) &&
          (TookMean.empty() || TookMean[Place] == 0))
        Own[I].add(Values[Place]);
  }
  for (size_t I = 0; const Moments &Each : Data.Peers->gather<Moments>(Own))
    Columns[I++ % Columns.size()].merge(Each);
  for (int64_t I = 0; I < Field.Width; ++I) {
    auto Spread = static_cast<float>(
        std::sqrt(Columns[I].Squares / std::max(Columns[I].Count, 1.0)));
    Mean[I] = static_cast<float>(Columns[I].Mean);
    Deviation[I] = Spread == 0 ? 1 : Spread;
  }
}

} // namespace gnnc
