#include "importer/infer/Headings.h"

#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace gnnc::importer {
namespace {

using WordList = std::vector<std::string>;

constexpr std::initializer_list<std::string_view> IdWords{"id", "key", "uuid",
                                                          "guid", "fk"},
    CodeWords{"no", "nr", "num", "number", "code", "ref", "sku"};

bool isAnyOf(std::string_view Word,
             std::initializer_list<std::string_view> Words) {
  return std::ranges::count(Words, Word) > 0;
}

std::string glued(std::span<const std::string> Words) {
  return fmt::format("{}", fmt::join(Words, ""));
}

/// `Table` is glued.
bool isSingularOf(const std::string &Word, const std::string &Table) {
  return !Word.empty() &&
         (Table == Word || Table == Word + "s" || Table == Word + "es" ||
          (Word.ends_with('y') &&
           Table == Word.substr(0, Word.size() - 1) + "ies") ||
          (Word == "person" && Table == "people"));
}

/// The heading's words without the one that makes it a key. `customerid` has
/// that word too.
WordList stemWords(std::string_view Heading) {
  WordList Words = wordsOf(Heading);
  if (isKeyName(Heading))
    Words.pop_back();
  else
    for (const std::string_view Suffix : {"id", "key", "no", "code"})
      if (!Words.empty() && Words.back().ends_with(Suffix)) {
        Words.back().resize(Words.back().size() - Suffix.size());
        break;
      }
  return Words;
}

bool isCapital(char C) { return C >= 'A' && C <= 'Z'; }
bool isSmall(char C) { return C >= 'a' && C <= 'z'; }

} // namespace

WordList wordsOf(std::string_view Name) {
  std::string Spaced;
  for (size_t I = 0; I < Name.size(); ++I) {
    if (I > 0 && isCapital(Name[I]) && isSmall(Name[I - 1]))
      Spaced += ' ';
    Spaced += Name[I];
  }
  WordList Words;
  const std::string Plain = data::plainName(Spaced);
  for (size_t Start = 0; Start < Plain.size(); Start += Words.back().size() + 1)
    Words.push_back(Plain.substr(Start, Plain.find('_', Start) - Start));
  return Words;
}

bool hasWord(std::string_view Name,
             std::initializer_list<std::string_view> Words) {
  return std::ranges::any_of(wordsOf(Name), [&](const std::string &Word) {
    return isAnyOf(Word, Words);
  });
}

bool isIdName(std::string_view Heading) {
  const WordList Words = wordsOf(Heading);
  return !Words.empty() && isAnyOf(Words.back(), IdWords);
}

bool isKeyName(std::string_view Heading) {
  const WordList Words = wordsOf(Heading);
  return !Words.empty() &&
         (isAnyOf(Words.back(), IdWords) || isAnyOf(Words.back(), CodeWords));
}

std::string stemOfKey(std::string_view Heading) {
  WordList Words = wordsOf(Heading);
  if (Words.size() > 1 && isKeyName(Heading))
    Words.pop_back();
  return fmt::format("{}", fmt::join(Words, "_"));
}

std::string subjectOf(std::string_view Table,
                      std::span<const std::string> All) {
  WordList Words = wordsOf(Table);
  const auto IsFiller = [&](const std::string &Word, bool AtStart) {
    const auto Sharers = std::ranges::count_if(All, [&](const auto &Other) {
      const WordList Its = wordsOf(Other);
      return Its.size() > 1 && (AtStart ? Its.front() : Its.back()) == Word;
    });
    return (Sharers > 2 && 4 * Sharers >= 3 * std::ssize(All)) ||
           data::parseInteger(Word) ||
           isAnyOf(Word, {"dim", "fact", "fct", "tbl", "table", "data",
                          "dataset", "export", "dbo", "public"});
  };
  while (Words.size() > 1 && IsFiller(Words.back(), /*AtStart=*/false))
    Words.pop_back();
  while (Words.size() > 1 && IsFiller(Words.front(), /*AtStart=*/true))
    Words.erase(Words.begin());
  return fmt::format("{}", fmt::join(Words, "_"));
}

bool isRowCounterName(std::string_view Heading) {
  return isAnyOf(glued(wordsOf(Heading)),
                 {"rowid", "rowno", "rownum", "rownumber", "rowguid"});
}

bool namesAgent(std::string_view Heading) {
  const WordList Words = wordsOf(Heading);
  return !Words.empty() &&
         isAnyOf(Words.back(), {"by", "assignee", "owner", "author", "creator",
                                "sender", "recipient", "buyer", "seller"});
}

bool isOwnKeyName(std::string_view Heading, std::string_view Table) {
  const WordList Stem = stemWords(Heading);
  return Stem != wordsOf(Heading) &&
         (glued(Stem) == "node" ||
          isSingularOf(glued(Stem), glued(wordsOf(Table))));
}

bool namesTable(std::string_view Heading, std::string_view Table) {
  const std::string Whole = glued(wordsOf(Table));
  for (const WordList &Words : {stemWords(Heading), wordsOf(Heading)}) {
    // `orders` in a table of customers is their count.
    if (Words == wordsOf(Heading) && !Words.empty() &&
        Words.back().ends_with('s') && Whole.ends_with(Words.back()))
      continue;
    for (size_t First = 0; First < Words.size(); ++First)
      if (isSingularOf(glued(std::span(Words).subspan(First)), Whole))
        return true;
  }
  return false;
}

bool namesOwnTable(std::string_view Heading) {
  return hasWord(Heading, {"parent", "manager", "mgr", "boss", "supervisor",
                           "reports", "reportsto", "referrer", "referred",
                           "reply", "previous", "prev"});
}

bool isNamedEnd(std::string_view Edges, std::string_view Role,
                std::string_view Table) {
  const WordList Words = wordsOf(Edges);
  for (size_t Count = 1; Count < Words.size(); ++Count)
    if (isSingularOf(glued(Role == "src" ? std::span(Words).first(Count)
                                         : std::span(Words).last(Count)),
                     glued(wordsOf(Table))))
      return true;
  return false;
}

std::optional<std::vector<TypedHeading>>
readTypedHeadings(const std::vector<std::string> &Headings) {
  static const std::map<std::string, std::string> Roles{
      {":ID", "id"},      {":START_ID", "src"}, {":END_ID", "dst"},
      {":LABEL", "kind"}, {":TYPE", "rel"},     {":IGNORE", ""},
      {"~id", "id"},      {"~from", "src"},     {"~to", "dst"},
      {"~label", "kind"}};
  const bool IsEdges = std::ranges::count(Headings, "~from") > 0;
  std::vector<TypedHeading> Typed;
  bool HasIds = false;
  for (const std::string &Heading : Headings) {
    const size_t Colon = Heading.find(':'),
                 Start = Colon == std::string::npos ? 0 : Colon,
                 End = Heading.find_first_of("({", Start);
    const auto Role = Roles.find(Heading.substr(Start, End - Start));
    TypedHeading &Added = Typed.emplace_back(TypedHeading{
        Role == Roles.end() ? Heading.substr(0, Colon) : Role->second});
    if (Role == Roles.end())
      continue;
    HasIds |= Added.Name == "id" || Added.Name == "src";
    if (IsEdges && Added.Name == "kind")
      Added.Name = "rel";
    if (End != std::string::npos && Heading[End] == '(')
      Added.IdSpace = Heading.substr(End, Heading.find(')', End) - End);
  }
  return HasIds ? std::optional(Typed) : std::nullopt;
}

} // namespace gnnc::importer
