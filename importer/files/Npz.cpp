#include "importer/files/Npz.h"

#include "importer/files/Files.h"
#include "importer/files/Zip.h"
#include "importer/layouts/Adapters.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc::importer {
namespace {

/// The next element of an array of one number a row.
const Cell &nextNumber(RowSource &From) {
  if (!From.next())
    throw Error(From.Origin + ": it is shorter than the matrix's other arrays");
  if (From.Cells[0].isText() || From.Cells[0].Size != 1)
    throw Error(From.place(0) + ": it must be one number");
  return From.Cells[0];
}

int32_t nextIndex(RowSource &From, int64_t Limit) {
  const double Value = nextNumber(From).number(0);
  const int64_t Index = data::wholeNumber(Value).value_or(-1);
  if (Index < 0 || Index >= Limit)
    throw Error(fmt::format("{}: {} is not a whole number below {}",
                            From.place(0), Value, Limit));
  return static_cast<int32_t>(Index);
}

} // namespace

Rows openEntries(const std::shared_ptr<const NpzMatrix> &Matrix) {
  std::vector<std::string> Headings{"src", "dst"};
  if (std::ranges::count(Matrix->Entries, 1.0, &NpzMatrix::Entry::Value) !=
      std::ssize(Matrix->Entries))
    Headings.emplace_back("weight");
  return mapRows(
      generateIds(Matrix->Origin, std::ssize(Matrix->Entries), 0),
      std::move(Headings),
      [=, From = int64_t{0}, To = int64_t{0}](const RowSource &In,
                                              std::span<Cell> Out) mutable {
        const NpzMatrix::Entry &Each =
            Matrix->Entries[static_cast<size_t>(In.Cells[0].integer())];
        Out[0] = Cell::of(&(From = Each.Row));
        Out[1] = Cell::of(&(To = Each.Column));
        if (Out.size() > 2)
          Out[2] = Cell::of(&Each.Value);
        return true;
      });
}

Rows openMatrixRows(const std::shared_ptr<NpzMatrix> &Matrix,
                    const std::string &Heading) {
  if (Matrix->Width > data::MaxWidth)
    throw data::LimitError(
        fmt::format("{}: a row has {} elements; the limit is {}",
                    Matrix->Origin, Matrix->Width, data::MaxWidth));
  const auto Coordinates = [](const NpzMatrix::Entry &Of) {
    return std::pair(Of.Row, Of.Column);
  };
  if (!std::ranges::is_sorted(Matrix->Entries, {}, Coordinates))
    std::ranges::sort(Matrix->Entries, {}, Coordinates);
  return generateColumn(
      Matrix->Origin, Heading, Matrix->Height,
      [Matrix, Next = Matrix->Entries.begin(), Columns = std::vector<int32_t>(),
       Values = std::vector<double>(),
       View = data::SparseCell()](int64_t Row) mutable {
        Columns.clear();
        Values.clear();
        for (; Next != Matrix->Entries.end() && Next->Row == Row; ++Next) {
          if (Columns.empty() || Columns.back() != Next->Column) {
            Columns.push_back(Next->Column);
            Values.push_back(0);
          }
          Values.back() += Next->Value;
        }
        View = {Columns, Values};
        return Cell::of(&View, static_cast<size_t>(Matrix->Width));
      });
}

NpzFile::NpzFile(const fs::path &Path) : Origin(Path) {
  const ZipArchive Archive(Path, "a .npz file");
  for (const std::string &Member : Archive.members()) {
    if (!Member.ends_with(".npy"))
      throw Error(fmt::format("{}: it is a zip archive, but {} in it is not an "
                              "array; unpack it with unzip",
                              Origin, quote(Member)));
    const auto Bytes = std::make_shared<Array<char>>();
    Archive.read(Member, [&](std::string_view Piece) {
      Bytes->append(std::span(Piece));
      return true;
    });
    const std::string &Name = Names.emplace_back(Member, 0, Member.size() - 4);
    Arrays[Name] = {.Name = fmt::format("{}[{}]", Origin, quote(Name)),
                    .Bytes = {Bytes->data(), Bytes->size()},
                    .Owner = Bytes,
                    .MayBeScalar = true};
  }
  if (Names.empty())
    throw Error(Origin + ": it has no arrays");
}

const data::NpyBytes &NpzFile::find(const std::string &Name) const {
  if (!has(Name))
    throw Error(fmt::format("{}: there is no array {}; the arrays are {}",
                            Origin, quote(Name), data::listNames(Names)));
  return Arrays.at(Name);
}

bool NpzFile::isScalar(const std::string &Name) const {
  // The header of a Python object, such as None, cannot be parsed.
  return find(Name).Bytes.substr(0, 128).find("'shape': ()") !=
         std::string_view::npos;
}

data::NpyHeader NpzFile::header(const std::string &Name) const {
  return data::parseNpyHeader(find(Name).Bytes, find(Name).Name);
}

Rows NpzFile::open(const std::string &Name, const std::string &Heading) const {
  return data::openNpy(find(Name), Heading);
}

Rows NpzFile::openEnds(const std::string &Name) const {
  const data::NpyHeader Header = header(Name);
  const std::vector<int64_t> &Shape = Header.Shape;
  if (Shape.size() != 2 || (Shape[0] != 2 && Shape[1] != 2) ||
      std::string_view("iuf").find(Header.Kind) == std::string_view::npos)
    throw Error(fmt::format("{}: edges must be numbers of the shape (2, edges) "
                            "or (edges, 2), but its shape is ({})",
                            find(Name).Name, fmt::join(Shape, ", ")));
  // Only the name tells them apart when there are two edges.
  if (Shape[0] == 2 && (Shape[1] != 2 || Name == "edge_index")) {
    std::vector<Rows> Ends;
    Ends.push_back(data::openNpyEnd(find(Name), "src", 0));
    Ends.push_back(data::openNpyEnd(find(Name), "dst", 1));
    return data::joinColumns(std::move(Ends));
  }
  return mapRows(open(Name, Name), {"src", "dst"},
                 [](const RowSource &In, std::span<Cell> Out) {
                   const Cell &Pair = In.Cells[0];
                   const size_t Step = Pair.Kind == Cell::Type::Floats ? 4 : 8;
                   Out[0] = {Pair.Data, 1, Pair.Kind};
                   Out[1] = {static_cast<const char *>(Pair.Data) + Step, 1,
                             Pair.Kind};
                   return true;
                 });
}

std::vector<std::string>
NpzFile::partsOfMatrix(const std::string &Prefix) const {
  std::vector<std::string> Parts;
  if (!has(Prefix + "shape") ||
      !(has(Prefix + "data") || has(Prefix + "indptr")))
    return Parts;
  for (const char *Part : {"shape", "data", "indices", "indptr", "row", "col",
                           "format", "_is_array"})
    if (has(Prefix + Part))
      Parts.push_back(Prefix + Part);
  return Parts;
}

void NpzFile::checkRows(int64_t Count) const {
  constexpr int64_t FreeRows = 1 << 24, RowsPerByte = 100;
  if (Count > FreeRows &&
      Count / RowsPerByte > static_cast<int64_t>(fs::file_size(Origin)))
    throw data::LimitError(
        fmt::format("{}: it gives {} nodes; the limit is {}, "
                    "or {} for each byte of the file",
                    Origin, Count, FreeRows, RowsPerByte));
}

void NpzFile::readCompressed(const std::string &Prefix, bool ByRows,
                             NpzMatrix &Matrix) const {
  const Rows Starts = open(Prefix + "indptr", ""),
             Indices = open(Prefix + "indices", "");
  const int64_t Major = ByRows ? Matrix.Height : Matrix.Width,
                Minor = ByRows ? Matrix.Width : Matrix.Height;
  if (Starts->RowCount != Major + 1 || nextNumber(*Starts).number(0) != 0)
    throw Error(fmt::format("{}: it must have {} numbers that rise from 0",
                            Starts->Origin, Major + 1));
  for (int32_t Line = 0; Line < Major; ++Line) {
    const int32_t End = nextIndex(*Starts, Indices->RowCount.value_or(0) + 1);
    if (End < std::ssize(Matrix.Entries))
      throw Error(Starts->place(0) + ": it is less than the number before it");
    while (std::ssize(Matrix.Entries) < End) {
      const int32_t Other = nextIndex(*Indices, Minor);
      Matrix.Entries.append({ByRows ? Line : Other, ByRows ? Other : Line, 1});
    }
  }
}

std::shared_ptr<NpzMatrix>
NpzFile::readMatrix(const std::string &Prefix) const {
  std::string Format = has(Prefix + "indptr") ? "csr" : "coo";
  if (has(Prefix + "format")) {
    const Rows Stated = open(Prefix + "format", "");
    Format = Stated->next() && Stated->Cells[0].isText()
                 ? Stated->Cells[0].text()
                 : "";
  }
  const Rows Shape = open(Prefix + "shape", "");
  if ((Format != "csr" && Format != "csc" && Format != "coo") ||
      Shape->RowCount != 2)
    throw Error(
        fmt::format("{}: a sparse matrix must have two axes and be CSR, "
                    "CSC or COO, but this is {}; save its .tocsr()",
                    Origin, quote(Format)));
  auto Matrix = std::make_shared<NpzMatrix>();
  Matrix->Origin = fmt::format("{}[{}]", Origin, quote(Prefix + "data"));
  Matrix->Height = nextIndex(*Shape, data::MaxRows);
  Matrix->Width = nextIndex(*Shape, data::MaxRows);
  checkRows(std::max(Matrix->Height, Matrix->Width));
  if (Format == "coo") {
    const Rows From = open(Prefix + "row", ""), To = open(Prefix + "col", "");
    for (int64_t I = 0; I < std::max(From->RowCount, To->RowCount); ++I)
      Matrix->Entries.append(
          {nextIndex(*From, Matrix->Height), nextIndex(*To, Matrix->Width), 1});
  } else {
    readCompressed(Prefix, Format == "csr", *Matrix);
  }
  if (!has(Prefix + "data"))
    return Matrix;
  const Rows Values = open(Prefix + "data", "");
  for (NpzMatrix::Entry &Each : Matrix->Entries)
    Each.Value = nextNumber(*Values).number(0);
  if (Values->next())
    throw Error(Values->Origin +
                ": it is longer than the matrix's other arrays");
  return Matrix;
}

Rows openNpzTable(const std::shared_ptr<const NpzFile> &File,
                  const std::string &Column) {
  if (!File->partsOfMatrix("").empty())
    return Column.empty() ? openEntries(File->readMatrix(""))
                          : openMatrixRows(File->readMatrix(""), Column);
  if (!Column.empty() && File->names().size() > 1)
    throw Error(fmt::format("{}: a column's file must hold one array, but it "
                            "has {}; as TABLE.npz, each would be a column",
                            File->origin(), data::listNames(File->names())));
  std::vector<Rows> Parts;
  for (const std::string &Name : File->names()) {
    if (File->isScalar(Name))
      noteOnce(fmt::format("{}: the array {} is left out: it is one value",
                           File->origin(), quote(Name)));
    else if (Name == "edge_index" && Column.empty())
      Parts.push_back(File->openEnds(Name));
    else
      Parts.push_back(File->open(Name, Column.empty() ? Name : Column));
  }
  if (Parts.empty())
    throw Error(File->origin() + ": no array in it has rows");
  Rows Table = data::joinColumns(std::move(Parts));
  Table->Origin = File->origin();
  return Table;
}

} // namespace gnnc::importer
