#include "importer/layouts/Metadata.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/support/MappedFile.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

namespace fs = std::filesystem;

namespace gnnc::importer {

static YAML::Node parse(const fs::path &Path) {
  constexpr size_t MostBytes = Metadata::MostBytes;
  const MappedFile Text(Path);
  if (Text.bytes().size() > MostBytes)
    throw data::LimitError(fmt::format("{}: it is over {}, which is the limit",
                                       Path.string(), formatBytes(MostBytes)));
  try {
    return YAML::Load(std::string(Text.bytes()));
  } catch (const YAML::Exception &Failure) {
    throw Error(fmt::format(
        "{}:{}: this is not valid {}: {}", Path.string(), Failure.mark.line + 1,
        Path.extension() == ".json" ? "JSON" : "YAML", Failure.msg));
  }
}

Metadata::Metadata(fs::path File, const YAML::Node &Value)
    : File(std::move(File)), Value(std::make_shared<YAML::Node>(Value)) {}

Metadata::Metadata(const fs::path &Path) : Metadata(Path, parse(Path)) {}

std::string Metadata::place() const {
  return fmt::format("{}:{}", File.string(),
                     std::max(Value->Mark().line, 0) + 1);
}

void Metadata::fail(const std::string &Cause) const {
  throw Error(place() + ": " + Cause);
}

bool Metadata::has(const std::string &Key) const {
  return Value->IsMap() && (*Value)[Key] && !(*Value)[Key].IsNull();
}

Metadata Metadata::child(const std::string &Key) const {
  if (!has(Key))
    fail("this entry needs the key " + quote(Key));
  return {File, (*Value)[Key]};
}

std::vector<Metadata> Metadata::list(const std::string &Key) const {
  std::vector<Metadata> Items;
  if (!has(Key))
    return Items;
  const Metadata List = child(Key);
  if (!List.Value->IsSequence())
    List.fail(quote(Key) + " must be a list");
  for (const YAML::Node &Item : *List.Value)
    Items.push_back({File, Item});
  return Items;
}

std::string Metadata::text() const {
  if (!Value->IsScalar())
    fail("a single value is needed here");
  return Value->Scalar();
}

std::string Metadata::text(const std::string &Key,
                           const std::string &Default) const {
  return has(Key) ? child(Key).text() : Default;
}

std::vector<std::string> Metadata::texts(const std::string &Key) const {
  if (has(Key) && child(Key).Value->IsScalar())
    return {child(Key).text()};
  std::vector<std::string> Texts;
  for (const Metadata &Item : list(Key))
    Texts.push_back(Item.text());
  return Texts;
}

fs::path Metadata::path(const std::string &Key) const {
  return folder() / child(Key).text();
}

} // namespace gnnc::importer
