#include "runtime/model/weights/WeightsWriter.h"

#include "runtime/data/EdgeIds.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Gathering.h"
#include "runtime/support/Integers.h"

namespace gnnc {
namespace {

/// The rows of `Saved` whose ids are not in `Present`.
std::vector<int32_t> absentRows(const data::Names &Saved,
                                const data::Names &Present) {
  std::vector<int32_t> Rows = data::findEach(Saved, Present), Absent;
  for (int32_t Row = 0; Row < std::ssize(Rows); ++Row)
    if (Rows[Row] < 0)
      Absent.push_back(Row);
  return Absent;
}

data::Names withRows(const data::Names &Present, const data::Names &Saved,
                     std::span<const int32_t> Rows) {
  if (Present.areRowNumbers() && Saved.areRowNumbers())
    return data::Names::rowNumbers(Saved.size());
  data::Names All;
  for (size_t Row = 0; Row < Present.size(); ++Row)
    All.append(Present[Row]);
  for (int32_t Row : Rows)
    All.append(Saved[Row]);
  return All;
}

/// Null unless the file has the parameter as the model does, for `Count` ids.
const StoredTensor *findPerNode(const WeightsFile &File,
                                const ParameterSlot &Slot, size_t Count) {
  const StoredTensor *Tensor = File.find(Slot.Declared->Name);
  std::vector<int64_t> Shape = Slot.Shape;
  Shape[0] = static_cast<int64_t>(Count);
  return Tensor && Tensor->isFloat() && Tensor->Shape == Shape ? Tensor
                                                               : nullptr;
}

} // namespace

NamedTensor wholeTensor(std::string Name, const ParameterSlot &Slot,
                        const data::Dataset &Data,
                        std::span<const float> Flat) {
  if (!Slot.isDivided())
    return {std::move(Name), Slot.Shape, Slot.in(Flat)};
  NamedTensor Whole(std::move(Name), Slot.wholeShape(), {});
  const size_t RowBytes = productOf(Slot.Declared->Shape) * sizeof(float);
  Whole.GatheredBytes = Whole.Shape[0] * RowBytes;
  Whole.Gather = [&Slot, &Data, Flat, RowBytes](const PartVisitor &Visit) {
    data::gatherInOrder(Data, *Slot.Table, bytesOf(Slot.in(Flat)), RowBytes,
                        Visit);
  };
  return Whole;
}

WeightsWriter::WeightsWriter(const ParameterLayout &Layout,
                             const data::Dataset &Data,
                             const data::Vocabularies &Categories,
                             const WeightsFile *Earlier)
    : Layout(Layout), Data(Data) {
  for (const auto &[Field, Each] : Categories) {
    const std::string Key = weight_keys::Categories + Field;
    Flags[Key + weight_keys::Trained].assign(Each.Trained.begin(),
                                             Each.Trained.end());

    if (!Each.Names.empty())
      Texts[Key] = data::Names(Each.Names);
  }
  // The ids of an edge's ends tell the C library to ask for them.
  std::set<const data::Table *> Named;
  for (const ParameterSlot &Slot : Layout.Slots) {
    if (!Slot.Table)
      continue;
    Named.insert(Slot.Table);
    if (Slot.Table->Kind == plan::TableKind::Edges)
      Named.insert({&Data.Tables[Slot.Table->SourceTable],
                    &Data.Tables[Slot.Table->DestinationTable]});
  }
  for (const data::Table *Table : Named)
    addIds(*Table, Earlier);
  for (const data::Table &Table : Data.Tables)
    addEncodings(Table);
  if (Earlier)
    Earlier->evict();
}

void WeightsWriter::addEncodings(const data::Table &Table) {
  for (const data::Field &Field : Table.Fields) {
    if (!Field.Encoded)
      continue;
    const std::string Key = Table.Name + "." + Field.Name;
    if (!Field.Encoded->Fill.empty())
      Doubles[weight_keys::Fills + Key] = Field.Encoded->Fill;
    if (!Field.Encoded->References.empty()) {
      Doubles[weight_keys::References + Key] = Field.Encoded->References;
      RowWidths[weight_keys::References + Key] = Field.Width;
    }
    for (const data::Centring &Each : Field.Encoded->Centrings)
      if (!Each.Centre.empty())
        Doubles[weight_keys::centre(Key, Each.Log)] = Each.Centre;
  }
}

void WeightsWriter::addIds(const data::Table &Table,
                           const WeightsFile *Earlier) {
  Lazy<data::Names> Ids = Table.Kind == plan::TableKind::Edges
                              ? data::edgeIds(Data, Table)
                              : data::gatherIds(Data, Table);
  std::optional<data::Names> Saved;
  if (Earlier)
    Saved = Earlier->idsOf(Table.Name);
  std::map<const ParameterSlot *, const StoredTensor *> Tensors;
  for (const ParameterSlot &Slot : Layout.Slots)
    if (Saved && Slot.Declared->Table == Table.Name)
      Tensors[&Slot] = findPerNode(*Earlier, Slot, Saved->size());
  std::vector<int32_t> Rows;
  if (Saved &&
      std::ranges::any_of(Tensors, [](auto Each) { return Each.second; }))
    Rows = absentRows(*Saved, *Ids);

  if (Saved && !Rows.empty()) {
    Ids = withRows(*Ids, *Saved, Rows);
    for (auto [Slot, Tensor] : Tensors) {
      const size_t Width = productOf(Slot->Declared->Shape);
      // A parameter that starts afresh has zeros for them, as for unseen ids.
      Array<float> Values(Rows.size() * Width);
      for (size_t I = 0; Tensor && I < Rows.size(); ++I)
        Tensor->read(Rows[I] * Width, Values.span().subspan(I * Width, Width));
      Absent[Slot->Declared->Name] = {std::ssize(Rows), std::move(Values)};
    }
  }
  const std::string Key = weight_keys::Ids + Table.Name;
  if (Ids->areRowNumbers())
    Metadata[Key] = std::to_string(Ids->size());
  else
    Texts[Key] = Ids;
}

void WeightsWriter::save(const std::filesystem::path &Path,
                         std::span<const float> Flat) const {
  std::vector<NamedTensor> Tensors;
  for (const ParameterSlot &Slot : Layout.Slots)
    Tensors.push_back(wholeTensor(Slot.Declared->Name, Slot, Data, Flat));
  write(Path, std::move(Tensors), {});
}

void WeightsWriter::write(const std::filesystem::path &Path,
                          std::vector<NamedTensor> Tensors,
                          TensorMetadata Further) const {
  // Wider elements come first, which aligns them all.
  std::vector<NamedTensor> All;
  for (const auto &[Key, Values] : Doubles) {
    All.emplace_back(Key, "F64", Values.size(), bytesOf(std::span(Values)));
    if (const auto Width = RowWidths.find(Key); Width != RowWidths.end())
      All.back().Shape = {std::ssize(Values) / Width->second, Width->second};
  }
  for (const auto &[Key, List] : Texts)
    All.emplace_back(Key + weight_keys::Ends, "I64", List->size(),
                     bytesOf(List->ends().span()));
  for (NamedTensor &Tensor : Tensors) {
    if (auto Found = Absent.find(Tensor.Name); Found != Absent.end()) {
      const auto &[Count, Values] = Found->second;
      Tensor.Shape[0] += Count;
      Tensor.Parts.push_back(bytesOf(Values.span()));
    }
    All.push_back(std::move(Tensor));
  }
  for (const auto &[Key, List] : Texts)
    All.emplace_back(Key + weight_keys::Bytes, "U8", List->bytes().size(),
                     bytesOf(List->bytes().span()));
  for (const auto &[Key, Bytes] : Flags)
    All.emplace_back(Key, "U8", Bytes.size(), Bytes);
  Further.insert(Metadata.begin(), Metadata.end());
  writeWeights(Path, All, std::move(Further));
}

} // namespace gnnc
