#include "runtime/data/formats/FileKinds.h"

#include "runtime/data/formats/TextInput.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::data {
namespace {

/// Whether `Word` is in `List`, which has a space after each.
bool isListed(std::string_view Word, std::string_view List) {
  return !Word.empty() &&
         fmt::format(" {}", List).find(fmt::format(" {} ", Word)) !=
             std::string::npos;
}

struct KnownFormat {
  FileKind Kind;
  std::string_view Extensions, Name, Cure;
  /// What such a file starts with, where that is sure.
  std::string_view Signature;
};

constexpr std::string_view Packings = ".bz2 .xz .zst .lz4 .snappy .zip .z ";

const std::vector<KnownFormat> &knownFormats() {
  using enum FileKind;
  using namespace std::string_view_literals;
  constexpr std::string_view Alone = "give it to `gnnc import` by itself";
  static const std::vector<KnownFormat> All{
      {Csv, ".csv .tsv "},
      {Text, ".txt .dat .data .tab .psv "},
      {JsonLines, ".jsonl .ndjson "},
      {Parquet, ".parquet .pq ", "a Parquet file", "call it NAME.parquet",
       "PAR1\x15"},
      {Workbook, ".xlsx .xlsm "},
      {Npz, ".npz "},
      {Npy, ".npy ", "a NumPy array",
       "in a table folder, call it TABLE.COLUMN.npy", "\x93NUMPY"},
      {MatrixMarket, ".mtx ", "a Matrix Market file",
       "call it TABLE.COLUMN.mtx, or give it to `gnnc import` by itself"},
      {Graph, ".graphml ", "GraphML",
       "give it to `gnnc import` by itself, as NAME.graphml", "<graphml"},
      {Graph, ".nt .ntriples ", "N-Triples", Alone},
      {Graph, ".xyz .extxyz ", "extended XYZ", Alone},
      {Foreign, ".gml ", "GML",
       "convert it with NetworkX: write_graphml(read_gml(FILE, label='id'), "
       "'g.graphml')",
       "graph [\n"},
      {Foreign, ".net .paj .pajek ", "a Pajek network",
       "convert it with NetworkX: write_graphml(read_pajek(FILE), 'g.graphml')",
       "*Vertices "},
      {Foreign, ".gexf ", "GEXF",
       "export it from Gephi as GraphML, or with NetworkX: "
       "write_graphml(read_gexf(FILE), 'g.graphml')",
       "<gexf"},
      {Foreign, ".gdf .gephi ", "a Gephi file",
       "export it from Gephi as GraphML", "nodedef>"},
      {Foreign, ".dot .gv ", "Graphviz DOT",
       "convert it with NetworkX: write_graphml(nx_pydot.read_dot(FILE), "
       "'g.graphml')"},
      {Foreign, ".g6 .s6 ", "graph6 or sparse6",
       "read it with NetworkX's read_graph6 or read_sparse6, and save it with "
       "write_graphml"},
      {Foreign, ".json .geojson .cyjs ", "JSON that is not JSON Lines",
       "convert node-link JSON with NetworkX: write_graphml(node_link_graph("
       "json.load(open(FILE))), 'g.graphml'), and a list of records with "
       "`jq -c '.[]' FILE > NAME.jsonl`"},
      {Foreign, ".ttl .n3 .trig ", "RDF in Turtle",
       "convert it to N-Triples with `rdfpipe -o nt FILE > g.nt`", "@prefix "},
      {Foreign, ".rdf .owl ", "RDF/XML",
       "convert it to N-Triples with `rdfpipe -o nt FILE > g.nt`"},
      {Foreign, ".nq .jsonld ", "RDF in N-Quads or JSON-LD",
       "convert it to N-Triples with `rdfpipe -o nt FILE > g.nt`"},
      {Foreign, ".xml .xgmml ", "XML",
       "if it is GraphML, call it NAME.graphml; convert a table with pandas: "
       "read_xml(FILE).to_csv('NAME.csv', index=False)",
       "<?xml "},
      {Foreign, ".sdf .sd .mol .mol2 ", "an SDF or MOL file of molecules",
       "write tables of its atoms and bonds with RDKit, or for the atoms alone "
       "run `obabel FILE -O g.xyz`"},
      {Foreign, ".cif .mmcif ", "a CIF structure",
       "convert it with `ase convert FILE g.extxyz`"},
      {Foreign, ".pdb .ent ", "a PDB structure",
       "convert it with `ase convert FILE g.extxyz`"},
      {Foreign, ".traj .vasp .gro ", "a file of atomic structures",
       "convert it with `ase convert FILE g.extxyz`"},
      {Foreign, ".pt .pth ", "a PyTorch file",
       "load it with torch.load, and save its tensors with "
       "numpy.savez('g.npz', "
       "edge_index=..., x=..., y=...)"},
      {Foreign, ".pkl .pickle .gpickle .joblib ", "a Python pickle",
       "load it in Python, and save it with to_parquet, numpy.savez or "
       "NetworkX's write_graphml",
       "\x80\x04\x95"},
      {Foreign, ".bin .dgl ", "a binary file, such as DGL's",
       "load it with dgl.load_graphs or whatever wrote it, and save its arrays "
       "with numpy.savez('g.npz', edge_index=..., x=..., y=...)"},
      {Foreign, ".h5 .hdf5 .hdf .h5ad ", "HDF5",
       "read it with h5py or pandas.read_hdf, and save it with numpy.savez or "
       "to_parquet",
       "\x89HDF\r\n"},
      {Foreign, ".mat ", "a MATLAB file",
       "read it with scipy.io.loadmat, and save it with scipy.sparse.save_npz "
       "or numpy.savez",
       "MATLAB 5.0 MAT"},
      {Foreign, ".sqlite .sqlite3 .db ", "a database, such as SQLite's",
       "export each table with `sqlite3 -header -csv FILE 'select * from NAME' "
       "> NAME.csv`",
       "SQLite format 3\0"sv},
      {Foreign, ".duckdb ", "a DuckDB database",
       "export it with `duckdb FILE \"export database 'tables' (format "
       "parquet)\"`"},
      {Foreign, ".feather .arrow .arrows .ipc ", "Feather or Arrow IPC",
       "convert it with pandas: read_feather(FILE).to_parquet('NAME.parquet')",
       "ARROW1\0"sv},
      {Foreign, ".orc ", "ORC",
       "convert it with pandas: read_orc(FILE).to_parquet('NAME.parquet')"},
      {Foreign, ".avro ", "Avro",
       "convert it with `fastavro FILE > NAME.jsonl`", "Obj\x01"},
      {Foreign, ".xls .xlsb ", "a binary Excel workbook",
       "save it as .xlsx or CSV", "\xd0\xcf\x11\xe0"},
      {Foreign, ".ods .numbers ", "an OpenDocument or Numbers spreadsheet",
       "save it as .xlsx or CSV"},
      {Foreign, ".rds .rda .rdata ", "R's data",
       "load it in R, and save each table with write.csv"},
      {Foreign, ".dta .sav .sas7bdat ", "a Stata, SPSS or SAS file",
       "read it with pandas' read_stata, read_spss or read_sas, and save it "
       "with to_parquet"},
      {Foreign, ".arff ", "ARFF",
       "read it with scipy.io.arff.loadarff, and save it as CSV"},
      {Foreign, ".zip ", "a zip archive or a spreadsheet workbook",
       "unpack an archive with unzip, and call a workbook NAME.xlsx",
       "PK\x03\x04"},
      {Foreign, ".tar .tgz .tbz2 ", "a tar archive",
       "unpack it with `tar -xf FILE`"},
      {Foreign, ".7z .rar ", "a 7z or RAR archive",
       "unpack it with `7z x FILE`", "7z\xbc\xaf"},
      {Foreign, ".bz2 ", "packed with bzip2", "unpack it with bunzip2",
       "BZh91AY&SY"},
      {Foreign, ".xz ", "packed with xz", "unpack it with unxz", "\3757zXZ"},
      {Foreign, ".zst ", "packed with zstd", "unpack it with unzstd",
       "\x28\xb5\x2f\xfd"},
      {Foreign, ".lz4 .snappy .z ", "packed with LZ4, Snappy or compress",
       "unpack it, or write it with gzip"},
      {NotData,
       ".md .rst .pdf .html .htm .doc .docx .rtf .tex .bib .cff .ppt .pptx "
       ".png .jpg .jpeg .gif .svg .webp .bmp .tif .tiff .ico .mp3 .mp4 .wav "
       ".py .pyc .ipynb .r .rmd .m .jl .sh .bat .ps1 .pl .js .css .c .cc .cpp "
       ".h .java .scala .sql .cypher .yaml .yml .toml .ini .cfg .conf .lock "
       ".log .out .err .bak .old .orig .tmp .swp .crc .md5 .sha1 .sha256 .sig "
       ".url .so .o .exe .gnn .store .safetensors "}};
  return All;
}

const KnownFormat *findFormat(std::string_view Extension) {
  for (const KnownFormat &Format : knownFormats())
    if (isListed(Extension, Format.Extensions))
      return &Format;
  return nullptr;
}

/// Such as README.txt or LICENSE.MIT. A license.csv is a table.
bool isPaperwork(const FileName &Name) {
  const std::string Plain = plainName(Name.Stem);
  if (Name.Kind != FileKind::Unknown && Name.Extension != ".txt" &&
      Name.Extension != ".json")
    return false;
  return Plain.find("readme") != std::string::npos ||
         isListed(Name.Stem, "AUTHORS CITATION INSTALL NOTES ") ||
         isListed(Plain,
                  "read_me license licence copying copyright notice changelog "
                  "data_description requirements cmakelists md5sum md5sums "
                  "sha256sums "
                  "checksums datapackage dataset_metadata ");
}

/// Whether an object fills the first line, and another starts the next.
bool startsAsJsonLines(const std::filesystem::path &Path) {
  constexpr size_t MostBytes = size_t{1} << 20U;
  std::string Text;
  try {
    TextInput Input(Path);
    while (Text.size() < MostBytes && Input.read(Text)) {
    }
  } catch (const Error &) {
    return false;
  }
  const std::string_view Top = trimmed(Text);
  const size_t End = std::min(Top.find('\n'), Top.size());
  return Top.starts_with('{') && trimmed(Top.substr(0, End)).ends_with('}') &&
         trimmed(Top.substr(End)).starts_with('{');
}

} // namespace

FileName classifyFile(const std::filesystem::path &Path) {
  std::filesystem::path Name = Path.filename();
  const std::string Last = lowered(Name.extension().string());
  const bool Packed = isListed(Last, Packings);
  if (Packed || Last == ".gz")
    Name = Name.stem();
  FileName Result{FileKind::Unknown, Name.stem(),
                  Packed ? Last : lowered(Name.extension().string())};
  if (const KnownFormat *Format = findFormat(Result.Extension))
    Result.Kind = Format->Kind;
  // Excel keeps a file "~$NAME" beside a workbook that is open.
  if ((Result.Extension.empty() && Last != ".gz") || Last.ends_with('~') ||
      Result.Stem.starts_with("~$") || isPaperwork(Result))
    Result.Kind = FileKind::NotData;
  else if (Result.Extension == ".json" && startsAsJsonLines(Path))
    Result.Kind = FileKind::JsonLines;
  return Result;
}

std::string explainUnread(const std::filesystem::path &Path) {
  const KnownFormat *Format = findFormat(classifyFile(Path).Extension);
  if (Format == nullptr || Format->Name.empty())
    return Path.string() + ": its name shows no known format; if it is a text "
                           "table, end the name with .csv or .txt";
  return fmt::format("{}: this file is {}; {}", Path.string(), Format->Name,
                     Format->Cure);
}

std::string explainSignature(std::string_view Bytes) {
  for (const KnownFormat &Format : knownFormats())
    if (!Format.Signature.empty() && Bytes.starts_with(Format.Signature))
      return fmt::format("this file is {}; {}", Format.Name, Format.Cure);
  return "";
}

} // namespace gnnc::data
