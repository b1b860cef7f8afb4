#include "importer/store/StoreWriter.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/Schema.h"
#include "runtime/data/SparseRows.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::data {
namespace {

bool isStoredZero(float Value) { return std::bit_cast<uint32_t>(Value) == 0; }

class StoreWriter {
public:
  StoreWriter(const std::filesystem::path &Path, const Dataset &Data,
              const StoreOptions &Options)
      : File(Path), Data(Data), Options(Options) {}

  void run() {
    const StoreHeader Header = Data.Part ? PartHeader : StoreHeader();
    File.write(std::span(&Header, 1));
    Directory Tables;
    for (const Table &Rows : Data.Tables)
      Tables.push_back(writeTable(Rows));
    const std::string Text = printDirectory(Tables, Data);
    const StoreTrailer Trailer{writeBlock(std::span(Text))};
    File.write(std::span(&Trailer, 1));
    File.commit();
  }

private:
  /// The gap before a block aligns it, and pads the one before.
  template <typename T> Block writeBlock(std::span<T> Values) {
    constexpr size_t Alignment = GNNC_BUFFER_ALIGNMENT;
    File.write(std::string(Alignment + (-File.size() % Alignment), '\0'));
    Block Written{File.size(), Values.size_bytes()};
    const std::string_view Bytes(reinterpret_cast<const char *>(Values.data()),
                                 Values.size_bytes());
    for (size_t Start = 0; Start < Bytes.size(); Start += ChecksumPiece) {
      const std::string_view Piece = Bytes.substr(Start, ChecksumPiece);
      Written.Checksum = hashBytes(Piece, Written.Checksum);
      File.write(Piece);
    }
    return Written;
  }

  void writeNames(Blocks &Parts, const std::string &Role, const Names &List) {
    if (List.areRowNumbers())
      return;
    Parts[Role + ".bytes"] = writeBlock(List.bytes().span());
    Parts[Role + ".ends"] = writeBlock(List.ends().span());
  }

  /// Not taken from the table, which would then keep it in memory.
  void writeAdjacency(Blocks &Parts, const std::string &Role,
                      const Array<NodeId> &Ends, int Nodes) {
    const Adjacency Grouped =
        groupEdges(Ends.span(), Data.Tables[static_cast<size_t>(Nodes)].Rows);
    Parts[Role + ".offsets"] = writeBlock(Grouped.Offsets.span());
    Parts[Role + ".edges"] = writeBlock(Grouped.Edges.span());
  }

  Block writeValues(std::span<const float> Values, FloatType Type,
                    const std::string &Name) {
    if (Type == FloatType::F32)
      return writeBlock(Values);
    const bool Half = Type == FloatType::F16;
    Array<uint16_t> Narrow(Values.size());
    for (size_t I = 0; I < Values.size(); ++I) {
      Narrow[I] = Half ? toF16(Values[I]) : toBF16(Values[I]);
      if (std::isinf(Half ? fromF16(Narrow[I]) : fromBF16(Narrow[I])) &&
          !std::isinf(Values[I]))
        throw Error(
            fmt::format("{} holds {}, which is too large for {}; choose "
                        "another type with --features",
                        Name, Values[I], Half ? "f16" : "bf16"));
    }
    return writeBlock(Narrow.span());
  }

  void writeSparse(StoredField &Stored, const SparseRows &Numbers,
                   const std::string &Name) {
    Stored.Parts["offsets"] = writeBlock(Numbers.Offsets->span());
    Stored.Parts["columns"] = writeBlock(Numbers.Columns->span());
    Stored.Parts["values"] =
        writeValues(Numbers.Values->span(), Stored.Type, Name);
  }

  void writeFloats(StoredField &Stored, const Field &Column,
                   const std::string &Name) {
    if (Column.Sparse) {
      writeSparse(Stored, *Column.Sparse, Name);
      return;
    }
    const std::span<const float> Values = Column.Floats->span();
    const auto Width = static_cast<size_t>(Column.Width);
    const auto Zeros =
        static_cast<size_t>(std::ranges::count_if(Values, isStoredZero));
    constexpr size_t NarrowestSparse = 32;
    if (!Options.Like && Width >= NarrowestSparse &&
        isMostlyZeros(Values.size() - Zeros, Values.size()))
      writeSparse(Stored, withoutZeros(Values, Width), Name);
    else
      Stored.Parts["values"] = writeValues(Values, Stored.Type, Name);
  }

  /// Null unless the options have a directory to follow.
  const StoredTable *originalOf(const Table &Rows) const {
    return Options.Like ? &(*Options.Like)[&Rows - Data.Tables.data()]
                        : nullptr;
  }

  void writeShard(StoredTable &Stored, const Shard &Own) {
    Stored.Owned = Own.Owned;
    Stored.WholeRows = Own.WholeRows;
    Array<int64_t> Wide(Own.Global->size());
    std::ranges::copy(*Own.Global, Wide.begin());
    Stored.Parts["global"] = writeBlock(Wide.span());
    if (Stored.Shape.Kind != plan::TableKind::Edges)
      Stored.Parts["owners"] = writeBlock(Own.Owners->span());
  }

  StoredField writeField(const Table &Rows, const Field &Column) {
    const StoredTable *Original = originalOf(Rows);
    StoredField Stored = Original
                             ? Original->Fields[&Column - Rows.Fields.data()]
                             : StoredField{.Observed = observe(Column),
                                           .Dated = Column.Dated,
                                           .Encodes = Column.Encodes};
    const Blocks OfOriginal = std::exchange(Stored.Parts, {});
    if (Column.Kind == plan::FieldKind::Float) {
      const std::string Name = Rows.Name + "." + Column.Name;
      // A single large number keeps its digits, whatever the features' type.
      if (const auto Type = Options.Types.find(Name);
          Type != Options.Types.end() &&
          (Column.Width > 1 || Column.Rest->empty()))
        Stored.Type = Type->second;
      if (Original ? OfOriginal.contains("rest")
                   : Stored.Type == FloatType::F32 && !Column.Rest->empty())
        Stored.Parts["rest"] = writeBlock(Column.Rest->span());
      Stored.KeepsDigits |= Column.KeepsDigits && Stored.Type == FloatType::F32;
      writeFloats(Stored, Column, Name);
    } else if (Column.Kind == plan::FieldKind::Time) {
      Stored.Parts["values"] = writeBlock(Column.Times->span());
    } else {
      Stored.Parts["values"] = writeBlock(Column.Categories->span());
      Names List;
      for (const std::string &Name : Column.CategoryNames)
        List.append(Name);

      writeNames(Stored.Parts, "names", List);
    }
    return Stored;
  }

  StoredTable writeTable(const Table &Rows) {
    if (Options.ProgressLine)
      Options.ProgressLine(Rows.Name);
    StoredTable Stored{shapeOf(Data, Rows), Rows.Rows,
                       Options.Implied.contains(Rows.Name),
                       Rows.UndeclaredDates};
    Stored.ReadFrom = Rows.ReadFrom;
    const StoredTable *Original = originalOf(Rows);
    if (Original) {
      Stored.Implied = Original->Implied;
      Stored.UndeclaredDates = Original->UndeclaredDates;
      Stored.ReadFrom = Original->ReadFrom;
    }
    if (Rows.InPart)
      writeShard(Stored, *Rows.InPart);
    Blocks &Parts = Stored.Parts;
    writeNames(Parts, "ids", *Rows.Ids);
    // A part has the blocks that its store has, even for no rows.
    for (const char *Role : {"ids.bytes", "ids.ends", "split"})
      if (Original && Rows.Rows == 0 && Original->Parts.contains(Role))
        Parts[Role] = writeBlock(std::span<const char>());
    if (Rows.GraphTable >= 0)
      Parts["graph"] = writeBlock(Rows.Graphs->span());
    if (!Rows.Splits->empty())
      Parts["split"] = writeBlock(Rows.Splits->span());
    if (Rows.Kind == plan::TableKind::Edges) {
      Parts["src"] = writeBlock(Rows.Sources->span());
      Parts["dst"] = writeBlock(Rows.Destinations->span());
      writeAdjacency(Parts, "incoming", *Rows.Destinations,
                     Rows.DestinationTable);
      writeAdjacency(Parts, "outgoing", *Rows.Sources, Rows.SourceTable);
    }
    for (const Field &Column : Rows.Fields)
      Stored.Fields.push_back(writeField(Rows, Column));
    return Stored;
  }

  AtomicFile File;
  const Dataset &Data;
  const StoreOptions &Options;
};

} // namespace

void writeStore(const std::filesystem::path &Path, const Dataset &Data,
                const StoreOptions &Options) {
  StoreWriter(Path, Data, Options).run();
}

} // namespace gnnc::data
