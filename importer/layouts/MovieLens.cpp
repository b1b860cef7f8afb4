// The MovieLens sets that have no headers: 100K, and those with "::" between
// their cells. The later ones are plain tables.

#include "importer/layouts/Lines.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <regex>

namespace gnnc::importer {
namespace {

const data::CsvSyntax DoubleColons{
    .Separator = ':', .Quotes = false, .Doubled = true};

Words firstColonRow(const fs::path &File) {
  const std::vector<Words> Top = readTop(File, DoubleColons, 1, 1);
  return Top.empty() ? Words() : Top[0];
}

bool holdsColonRatings(const fs::path &File) {
  const Words Row = firstColonRow(File);
  const auto HasSeparator = [](const std::string &Text) {
    return Text.empty() || Text.find_first_of(" \t,;") != std::string::npos;
  };
  return (Row.size() == 3 || Row.size() == 4) && data::parseNumber(Row[2]) &&
         std::ranges::none_of(Row, HasSeparator);
}

/// u.data, and its parts such as u1.base and ua.test.
bool isNamedAs100K(const fs::path &File) {
  static const std::regex Name(R"(u(\.data|[1-5ab]\.(base|test))(\.gz)?)");
  return std::regex_match(File.filename().string(), Name);
}

bool describesUsersOrMovies(const fs::path &File) {
  const std::string Name = stemOf(File) + extensionOf(File);
  return Name == "u.user" || Name == "u.item" ||
         ((Name == "users.dat" || Name == "movies.dat") &&
          firstColonRow(File).size() > 1);
}

std::optional<fs::path> findRatings(const fs::path &Path) {
  if (!isFolder(Path))
    return Path;
  const auto Small = findFile(Path / "u.data");
  return Small ? Small : findFile(Path / "ratings.dat");
}

std::function<Rows()> movieLensOpener(const fs::path &File,
                                      const data::CsvSyntax &Syntax,
                                      const Words &Headings) {
  return [=] {
    return withHeadings(data::openHeaderless(File, Syntax,
                                             data::EmptyRows::Skip,
                                             Headings.size()),
                        Headings);
  };
}

Words movieHeadings100K() {
  constexpr int Genres = 19;
  Words Headings{"id", "title", "released", "video_released", "url"};
  for (int I = 0; I < Genres; ++I)
    Headings.push_back(fmt::format("genre_{}", I));
  return Headings;
}

} // namespace

bool isMovieLens(const fs::path &Path) {
  const auto File = findRatings(Path);
  return File && (isNamedAs100K(*File) || describesUsersOrMovies(*File) ||
                  (isPlainText(*File) && holdsColonRatings(*File)));
}

void readMovieLens(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out) {
  const auto Ratings = findRatings(Path);
  if (!Ratings || describesUsersOrMovies(*Ratings))
    throw Error(Path.string() +
                ": MovieLens's ratings are in ratings.dat or u.data; import "
                "that file, or the folder that holds it with the users and "
                "movies");
  const bool Colons = firstColonRow(*Ratings).size() > 1;
  const auto SyntaxOr = [&](char Separator) {
    return Colons ? DoubleColons : data::CsvSyntax{Separator, /*Quotes=*/false};
  };
  std::vector<fs::path> Used{*Ratings};
  const auto AddNodes = [&](const std::string &Set, const char *Name,
                            const Words &Headings, const Words &Named) {
    const auto File = findFile(Path / Name);
    Out.add(nodeSet(Set),
            File ? movieLensOpener(*File, SyntaxOr('|'), Headings) : nullptr);
    if (!File)
      return;
    Used.push_back(*File);
    for (const std::string &Column : Named)
      Out.Named.emplace(Set, Column);
  };
  if (Colons) {
    AddNodes("user", "users.dat", {"id", "gender", "age", "occupation", "zip"},
             {"occupation", "zip"});
    AddNodes("movie", "movies.dat", {"id", "title", "genres"}, {});
  } else {
    AddNodes("user", "u.user", {"id", "age", "gender", "occupation", "zip"},
             {"zip"});
    AddNodes("movie", "u.item", movieHeadings100K(), {"released"});
  }
  Words Headings{"src", "dst", "rating", "timestamp"};
  if (firstColonRow(*Ratings).size() == 3)
    Headings.pop_back();
  Out.add(edgeSet("edge", "user", "movie"),
          movieLensOpener(*Ratings, SyntaxOr(' '), Headings));
  // The sets that the user names replace those with no table.
  Out.AssumesOneSet = Options.SetsGiven && Used.size() == 1;
  noteUnusedFiles(Path, Used);
}

} // namespace gnnc::importer
