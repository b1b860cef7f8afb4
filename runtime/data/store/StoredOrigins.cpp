#include "runtime/data/store/StoredOrigins.h"

#include "runtime/data/tables/FieldReader.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

using HeadingList = std::vector<std::string>;

HeadingList storedHeadings(const StoredTable &Stored, const std::string &Name) {
  if (Stored.ReadFrom && Stored.ReadFrom->Columns.contains(Name))
    return Stored.ReadFrom->Columns.at(Name);
  return {Name};
}

/// A role for which the model names other columns than the store was read from.
struct RoleConflict {
  std::string Role;
  HeadingList Declared, Stored;
};

std::optional<RoleConflict> findRoleConflict(const plan::Table &Set,
                                             const StoredTable &Stored,
                                             const Table &Contents) {
  const auto IdsAreNumbers = [&] {
    return Contents.InPart ? Contents.InPart->IdsAreNumbers
                           : Contents.Ids->areRowNumbers();
  };
  for (const std::string Role : {"id", "src", "dst", "graph"}) {
    const bool IsForeignKey = Role == "dst" && !Set.Origin.ForeignKey.empty();
    if (!Stored.ReadFrom ||
        !(IsForeignKey || Set.Origin.Columns.contains(Role)))
      continue;
    RoleConflict Both{Role == "id" ? "key" : Role,
                      IsForeignKey ? Set.Origin.ForeignKey
                                   : Set.Origin.Columns.at(Role),
                      storedHeadings(Stored, Role)};
    if (!std::ranges::equal(Both.Declared, Both.Stored, namesMatch) &&
        !(Both.Declared.empty() && IdsAreNumbers()))
      return Both;
  }
  return std::nullopt;
}

} // namespace

bool wasReadFrom(const plan::Model &Model, const plan::Table &Set,
                 const StoredTable &Stored, const Table &Contents) {
  const plan::Table &Owner = ownerOf(Model, Set);
  const bool IsForeignKey = &Owner != &Set;
  if (!Stored.ReadFrom || (!IsForeignKey && Set.Origin.File.empty()))
    return false;
  return Stored.ReadFrom->IsForeignKey == IsForeignKey &&
         (Stored.Shape.Kind == plan::TableKind::Edges) ==
             (Set.Kind == plan::TableKind::Edges) &&
         meansTable(Owner.Origin.File.empty() ? Owner.Name : Owner.Origin.File,
                    {Stored.ReadFrom->Table}) &&
         !findRoleConflict(Set, Stored, Contents);
}

void checkStoredRoles(const std::string &Place, const plan::Table &Set,
                      const StoredTable &Stored, const Table &Contents) {
  if (const auto Found = findRoleConflict(Set, Stored, Contents))
    throw Error(fmt::format("{}: its {} was imported from {}, but the model "
                            "says {}; import again with --model",
                            Place, Found->Role, listNames(Found->Stored),
                            listNames(Found->Declared)));
}

bool hasSameSplit(const plan::TableOrigin &Origin, const StoredTable &Stored) {
  if (!Stored.ReadFrom)
    return true;
  const auto Named = Origin.Columns.find("split");
  if (!std::ranges::equal(Named == Origin.Columns.end() ? HeadingList{"split"}
                                                        : Named->second,
                          storedHeadings(Stored, "split"), namesMatch))
    return false;
  // Listing "valid" for `val` changes nothing.
  const auto WithoutUsual = [](auto Parts) {
    for (size_t I = 0; I < Parts.size(); ++I)
      std::erase_if(Parts.at(I), [&](const std::string &Value) {
        return parseSplit(Value) == static_cast<Split>(I + 1);
      });
    return Parts;
  };
  return WithoutUsual(Origin.SplitValues) ==
         WithoutUsual(Stored.ReadFrom->SplitValues);
}

StoredNames::StoredNames(const StoredTable &Stored) {
  for (const StoredField &Field : Stored.Fields) {
    const std::string &Name = Field.Observed.Name;
    const HeadingList From = storedHeadings(Stored, Name);
    const std::string &Heading = Headings[Name] = From.empty() ? Name : From[0];
    Exact.emplace(Heading, Name);
    Plain.emplace(plainName(Heading), Name);
  }
}

std::string StoredNames::find(const plan::TableOrigin &Origin,
                              const std::string &Name) const {
  const std::string Heading = headingOf(Origin, Name);
  if (!Origin.Columns.contains(Name) ||
      (Headings.contains(Name) && Headings.at(Name) == Heading))
    return Name;
  if (Exact.contains(Heading))
    return Exact.at(Heading);
  const auto Found = Plain.find(plainName(Heading));
  return Found == Plain.end() || Found->first.empty() ? Heading : Found->second;
}

} // namespace gnnc::data
