#include "runtime/data/store/Store.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/Schema.h"
#include "runtime/data/SparseRows.h"
#include "runtime/data/store/StoreFile.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"

#include <fmt/format.h>

#include <fstream>

namespace fs = std::filesystem;

namespace gnnc::data {
namespace {

constexpr auto Anything = [](auto) { return true; };

auto below(int64_t Limit) {
  return [Limit = static_cast<uint32_t>(Limit)](auto Value) {
    return static_cast<uint32_t>(Value) < Limit;
  };
}

/// Accepts `Count` values that never fall and that end at `Last`.
auto risingTo(uint64_t Last, uint64_t Count) {
  return [Last, Count, Previous = uint64_t{0}](auto Next) mutable {
    const auto Value = static_cast<uint64_t>(Next);
    const bool Rises = std::exchange(Previous, Value) <= Value;
    return --Count == 0 ? Rises && Value == Last : Rises;
  };
}

template <typename T> Array<T> share(const Lazy<Array<T>> &Values) {
  return Array<T>::view(Values->span(),
                        std::make_shared<Lazy<Array<T>>>(Values));
}

/// Makes arrays of the blocks of one table or field.
class PartReader {
public:
  PartReader(const StoreFile &File, const Blocks &Parts, std::string Owner)
      : File(File), Parts(Parts), Owner(std::move(Owner)) {
    for (const auto &[Role, Part] : Parts)
      File.checkPlace(Part, nameOf(Role));
  }

  bool has(const std::string &Role) const { return Parts.contains(Role); }

  template <typename T, typename Predicate>
  Lazy<Array<T>> array(const std::string &Role, uint64_t Count,
                       Predicate IsValid) const {
    return File.array<T>(block(Role), nameOf(Role), Count, IsValid);
  }

  /// Where each of `Groups` starts among `Total` items, and then their number.
  Lazy<Array<int64_t>> offsets(const std::string &Role, uint64_t Groups,
                               uint64_t Total) const {
    return array<int64_t>(
        Role, Groups + 1,
        [Rises = risingTo(Total, Groups + 1),
         First = true](int64_t Value) mutable {
          return (!std::exchange(First, false) || Value == 0) && Rises(Value);
        });
  }

  Lazy<Names> names(const std::string &Role, uint64_t Count) const {
    if (!has(Role + ".ends"))
      return Names::rowNumbers(Count);
    const uint64_t Size = block(Role + ".bytes").Bytes;
    const auto Bytes = array<char>(Role + ".bytes", Size, Anything);
    const auto Ends =
        array<uint64_t>(Role + ".ends", Count, risingTo(Size, Count));
    return Lazy<Names>::deferred(
        [=] { return Names(share(Bytes), share(Ends)); });
  }

  Lazy<Adjacency> adjacency(const std::string &Role, int64_t Nodes,
                            int64_t Count) const {
    const auto Offsets = offsets(Role + ".offsets", Nodes, Count);
    const auto Edges = array<EdgeId>(Role + ".edges", Count, below(Count));
    return Lazy<Adjacency>::deferred(
        [=] { return Adjacency{share(Offsets), share(Edges)}; });
  }

  Lazy<Array<float>> values(FloatType Type, uint64_t Count) const {
    if (Type == FloatType::F32)
      return array<float>("values", Count, Anything);
    const auto Narrow = array<uint16_t>("values", Count, Anything);
    return Lazy<Array<float>>::deferred([=] {
      Array<float> Wide(Count);
      std::ranges::transform(*Narrow, Wide.begin(), [=](uint16_t Bits) {
        return Type == FloatType::F16 ? fromF16(Bits) : fromBF16(Bits);
      });
      return Wide;
    });
  }

  SparseRows sparse(FloatType Type, uint64_t Rows, int64_t Width) const {
    const uint64_t Count = block("columns").Bytes / sizeof(int32_t);
    return {offsets("offsets", Rows, Count),
            array<int32_t>("columns", Count, below(Width)),
            values(Type, Count)};
  }

  void checkAll() const {
    for (const auto &[Role, Part] : Parts)
      File.read(Part, nameOf(Role));
  }

private:
  std::string nameOf(const std::string &Role) const {
    return fmt::format("the block {} of {}", quote(Role), quote(Owner));
  }

  const Block &block(const std::string &Role) const {
    if (!has(Role))
      File.refuse(nameOf(Role) + " is missing");
    return Parts.at(Role);
  }

  const StoreFile &File;
  const Blocks &Parts;
  std::string Owner;
};

PartReader partsOf(const StoreFile &File, const StoredTable &Owner,
                   const StoredField &Stored) {
  return {File, Stored.Parts, Owner.Shape.Name + "." + Stored.Observed.Name};
}

Field mapField(const PartReader &Parts, const StoredField &Stored,
               uint64_t Rows) {
  const plan::Field &Observed = Stored.Observed;
  Field Result{.Name = Observed.Name,
               .Kind = Observed.Kind,
               .Width = widthOf(Observed),
               .Dated = Stored.Dated,
               .KeepsDigits = Stored.KeepsDigits,
               .Encodes = Stored.Encodes};
  if (Observed.Kind == plan::FieldKind::Float && Parts.has("columns")) {
    setSparse(Result, Parts.sparse(Stored.Type, Rows, Result.Width));
  } else if (Observed.Kind == plan::FieldKind::Float) {
    Result.Floats = Rows > 0 ? Parts.values(Stored.Type, Rows * Result.Width)
                             : Array<float>::ofRows(0, Result.Width);
  } else if (Observed.Kind == plan::FieldKind::Time) {
    Result.Times = Parts.array<int64_t>("values", Rows, Anything);
  } else {
    Result.Categories = Parts.array<int32_t>(
        "values", Rows,
        [Least = Observed.Label ? NoCategory : 0, Limit = Observed.Categories](
            int32_t Code) { return Code >= Least && Code < Limit; });
    const auto List =
        Parts.names("names", Observed.Names ? Observed.Categories : 0);
    for (size_t I = 0; I < List->size(); ++I)
      Result.CategoryNames.push_back((*List)[I]);
  }
  if (Parts.has("rest"))
    Result.Rest = Parts.array<double>(
        "rest",
        Observed.Kind == plan::FieldKind::Float ? Rows * Result.Width : 0,
        Anything);
  return Result;
}

/// Accepts numbers below `Limit` that rise, but for one fall after `First`.
auto risingInTwoRuns(int64_t First, int64_t Limit) {
  return [First, Limit, Previous = int64_t{-1}](int64_t Next) mutable {
    if (First-- == 0)
      Previous = -1;
    return std::exchange(Previous, Next) < Next && Next < Limit;
  };
}

void mapShard(const PartReader &Parts, const StoredTable &Stored, int PartCount,
              Table &Result) {
  const bool AreEdges = Result.Kind == plan::TableKind::Edges;
  Shard &Own = Result.InPart.emplace(Stored.Owned, Stored.WholeRows,
                                     !Parts.has("ids.ends"));
  const auto Wide = Parts.array<int64_t>(
      "global", Stored.Rows,
      risingInTwoRuns(AreEdges ? 0 : Own.Owned, Own.WholeRows));
  Own.Global = Lazy<Array<int32_t>>::deferred([=] {
    auto Narrow = Array<int32_t>::ofRows(Wide->size());
    std::ranges::copy(*Wide, Narrow.begin());
    return Narrow;
  });
  if (!AreEdges)
    Own.Owners = Parts.array<Owner>("owners", Own.WholeRows, below(PartCount));
  if (Own.IdsAreNumbers)
    Result.Ids = Lazy<Names>::deferred([Global = Own.Global] {
      Names Ids;
      for (const int32_t Row : *Global)
        Ids.append(std::to_string(Row));
      return Ids;
    });
}

void mapTable(const StoreFile &File, const Directory &Tables, size_t Position,
              Dataset &Into) {
  Table &Result = Into.Tables[Position];
  const StoredTable &Stored = Tables[Position];
  const PartReader Parts(File, Stored.Parts, Stored.Shape.Name);
  const auto Rows = static_cast<uint64_t>(Stored.Rows);

  Result.Rows = Stored.Rows;
  Result.Ids = Parts.names("ids", Rows);
  if (Result.GraphTable >= 0)
    Result.Graphs = Parts.array<NodeId>("graph", Rows,
                                        below(Tables[Result.GraphTable].Rows));
  if (Parts.has("split"))
    Result.Splits = Parts.array<Split>(
        "split", Rows, [](Split Value) { return Value <= Split::Test; });
  if (Result.Kind == plan::TableKind::Edges) {
    const int64_t From = Tables[Result.SourceTable].Rows;
    const int64_t To = Tables[Result.DestinationTable].Rows;
    Result.Sources = Parts.array<NodeId>("src", Rows, below(From));
    Result.Destinations = Parts.array<NodeId>("dst", Rows, below(To));
    Result.Incoming = Parts.adjacency("incoming", To, Stored.Rows);
    Result.Outgoing = Parts.adjacency("outgoing", From, Stored.Rows);
  }
  if (Into.Part)
    mapShard(Parts, Stored, Into.Part->Parts, Result);
  const bool HasHalo = Into.Part && Result.Kind != plan::TableKind::Edges;
  for (const StoredField &Field : Stored.Fields)
    Result.Fields.push_back(mapField(partsOf(File, Stored, Field), Field,
                                     HasHalo ? Stored.Owned : Rows));
}

} // namespace

std::optional<fs::path> findStore(const fs::path &Path) {
  std::error_code Ignored;
  fs::path Inside = Path / StoreFileName;
  if (fs::exists(Inside, Ignored) && listFolder(Path).size() == 1)
    return Inside;
  decltype(StoreHeader::Magic) Magic{};
  if (fs::is_regular_file(Path, Ignored))
    std::ifstream(Path, std::ios::binary).read(Magic.data(), Magic.size());
  return Magic == StoreHeader().Magic ? std::optional(Path) : std::nullopt;
}

fs::path partPath(const fs::path &Folder, int Number) {
  return Folder / fmt::format("part-{}{}", Number, PartExtension);
}

bool holdsParts(const fs::path &Path) {
  std::error_code Ignored;
  return std::ranges::any_of(fs::directory_iterator(Path, Ignored),
                             [](const fs::directory_entry &Entry) {
                               return Entry.path().extension() == PartExtension;
                             });
}

Store::Store(const fs::path &Path)
    : Origin(Path), File(std::make_shared<StoreFile>(Path)) {
  const std::string_view Text = File->directoryText();
  try {
    Contents.StoreHash = File->hash();
    Tables = File->isPart() ? parsePartDirectory(Text, Contents)
                            : parseDirectory(Text);
    plan::Model Shapes;
    for (const StoredTable &Stored : Tables)
      Shapes.Tables.push_back(Stored.Shape);
    Contents.Tables = emptyDataset(Shapes).Tables;
  } catch (const Error &Failure) {
    File->refuse(std::string("its directory is wrong: ") + Failure.what());
  }
  for (size_t I = 0; I < Tables.size(); ++I)
    mapTable(*File, Tables, I, Contents);
}

void Store::verify() const {
  for (size_t I = 0; I < Tables.size(); ++I) {
    const StoredTable &Stored = Tables[I];
    PartReader(*File, Stored.Parts, Stored.Shape.Name).checkAll();
    for (const StoredField &Field : Stored.Fields)
      partsOf(*File, Stored, Field).checkAll();

    const Table &Rows = Contents.Tables[I];
    const auto Use = [](const auto &...Arrays) { (Arrays.get(), ...); };
    Use(Rows.Ids, Rows.Graphs, Rows.Splits, Rows.Sources, Rows.Destinations,
        Rows.Incoming, Rows.Outgoing);
    for (const Field &Column : Rows.Fields) {
      Use(Column.Categories);
      if (Column.Sparse)
        Use(Column.Sparse->Offsets, Column.Sparse->Columns);
    }
    if (Rows.Kind == plan::TableKind::Edges && findCrossing(Contents, Rows))
      File->refuse("an edge joins two graphs");
  }
}

} // namespace gnnc::data
