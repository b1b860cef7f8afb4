#include "runtime/model/weights/Initialize.h"
#include "runtime/model/weights/Transfer.h"
#include "runtime/model/weights/WeightsWriter.h"
#include "runtime/support/Error.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>

namespace gnnc::test {
namespace {

using Floats = std::vector<float>;
using namespace std::string_literals;

std::string fileOf(const std::string &Header, const std::string &Body) {
  uint64_t Length = Header.size();
  return std::string(reinterpret_cast<char *>(&Length), 8) + Header + Body;
}

std::string entry(const std::string &Type, const std::string &Shape,
                  const std::string &Offsets) {
  return R"({"dtype":")" + Type + R"(","shape":[)" + Shape +
         R"(],"data_offsets":[)" + Offsets + "]}";
}

TEST(Safetensors, ConvertsEveryFloatTypeAtAnyAlignment) {
  std::string Bytes = fileOf(
      R"({"i":)" + entry("U8", "1", "0,1") + R"(,"h":)" +
          entry("F16", "1", "1,3") + R"(,"b":)" + entry("BF16", "", "3,5") +
          R"(,"f":)" + entry("F32", "1,1", "5,9") + R"(,"d":)" +
          entry("F64", "1", "9,17") + "}",
      "\x07\x00\xbe\xc0\xbf\x00\x00\xc0\xbf\x00\x00\x00\x00\x00\x00\xf8\xbf"s);
  TensorFile File = parseSafetensors(Bytes, "w");
  EXPECT_FALSE(File.Tensors.at("i").isFloat());
  for (const char *Name : {"h", "b", "f", "d"}) {
    float Value = 0;
    File.Tensors.at(Name).read(0, {&Value, 1});
    EXPECT_EQ(Value, -1.5F) << Name;
  }
}

TEST(Safetensors, RefusesDamagedFiles) {
  auto With = [](const std::string &Entry) {
    return fileOf(R"({"a":)" + Entry + "}", "12345678");
  };
  EXPECT_NO_THROW(parseSafetensors(With(entry("F32", "2", "0,8")), "w"));
  for (const std::string &Bytes :
       {""s, "1234567"s, "\xff\xff\xff\xff\xff\xff\xff\xff{}"s,
        fileOf("[]", ""), fileOf("{", ""), fileOf(std::string(100000, '['), ""),
        fileOf(R"({"__metadata__":{"a":1}})", ""), With("3"), With("{}"),
        With(entry("F32", "3", "0,12")), With(entry("F32", "1", "0,8")),
        With(entry("F32", "2", "8,0")), With(entry("F32", "-2", "0,8")),
        With(entry("F32", "2", "0")), With(entry("F32", "2.5", "0,8")),
        With(entry("F32", "4611686018427387906", "0,8")),
        With(entry("F32", "2", "0,8") + R"(,"b":)" + entry("F32", "1", "4,8"))})
    EXPECT_THROW(parseSafetensors(Bytes, "w"), Error) << Bytes.substr(0, 99);
}

data::Dataset nodesNamed(const std::vector<std::string> &Ids) {
  data::Names Names;
  for (const std::string &Id : Ids)
    Names.append(Id);
  data::Dataset Data{{{"n", plan::TableKind::Nodes, std::ssize(Ids)}}};
  Data.Tables[0].Ids = std::move(Names);
  return Data;
}

class Weights : public testing::Test {
protected:
  ~Weights() override { std::filesystem::remove(Path); }

  /// The parameter E, as the file gives it to nodes of these ids.
  Floats loadFor(const std::vector<std::string> &Ids) {
    data::Dataset Data = nodesNamed(Ids);
    ParameterLayout Layout(Model, Data);
    Floats Flat(Layout.TotalFloats, 9);
    transferWeights(WeightsFile(Path), Model, Layout, Data, WeightsUse::Infer,
                    {}, Flat);
    auto Values = Layout.find("E").in(std::span(Flat));
    return {Values.begin(), Values.end()};
  }

  void write(const NamedTensor &Tensor, const TensorMetadata &Metadata = {}) {
    writeSafetensors(Path, {&Tensor, 1}, Metadata);
  }

  plan::Model Model{
      .Parameters = {{"E", "n", {2}},
                     {.Name = "mean", .Shape = {1}, .Learned = false}},
      .Standardizations = {{.Mean = "mean"}}};
  std::string Path = testing::TempDir() + "weights-" + std::to_string(getpid());
  Floats Values = {1, 2, 3, 4, 5, 6};
};

TEST_F(Weights, FollowTheirIdsAndKeepCategoryNames) {
  data::Dataset Data = nodesNamed({"007", "7", "a\"\n\\é"});
  ParameterLayout Layout(Model, Data);
  Values.resize(Layout.TotalFloats);
  data::Vocabularies Categories = {
      {"n.y", {{"cat", "\"dog\""}, {true, true, false}}},
      {"n.z", {{}, {false, true}}}};
  WeightsWriter Writer(Layout, Data, Categories, nullptr);
  Writer.Metadata["gnnc.further"] = "value";
  Writer.save(Path, Values);
  EXPECT_EQ(WeightsFile(Path).vocabularies(), Categories);
  EXPECT_EQ(*WeightsFile(Path).metadata("gnnc.further"), "value");
  EXPECT_EQ(loadFor({"a\"\n\\é", "07", "007", "7"}),
            (Floats{5, 6, 0, 0, 1, 2, 3, 4}));

  write({"E", {3, 2}, std::span(Values).first(6)}, {{"gnnc.ids.n", "3"}});
  EXPECT_EQ(loadFor({"2", "00", "0"}), (Floats{5, 6, 0, 0, 1, 2}));
}

TEST_F(Weights, HaveNoBitThatCanFlipUnnoticed) {
  data::Dataset Data = nodesNamed({"a", "b", "c"});
  ParameterLayout Layout(Model, Data);
  Values.resize(Layout.TotalFloats);
  const data::Vocabularies Categories = {{"n.y", {{"cat"}, {true, false}}}};
  WeightsWriter(Layout, Data, Categories, nullptr).save(Path, Values);
  const std::string Good(MappedFile(Path).bytes());
  // Without its key there is no checksum, but then the rest is intact.
  const size_t Key = Good.find("gnnc.checksum"), KeyEnd = Good.find('"', Key);
  const TensorFile Intact = parseWeights(Good, "w");
  for (size_t Bit = 0; Bit < 8 * Good.size(); ++Bit) {
    std::string Bad = Good;
    Bad[Bit / 8] = static_cast<char>(Bad[Bit / 8] ^ (1 << (Bit % 8)));
    try {
      const TensorFile Read = parseWeights(Bad, "w");
      const bool InPadding = Good[Bit / 8] == ' ';
      EXPECT_TRUE((Bit / 8 >= Key && Bit / 8 < KeyEnd) || InPadding) << Bit;
      EXPECT_EQ(Read.Tensors.at("E").Bytes, Intact.Tensors.at("E").Bytes);
    } catch (const Error &Problem) {
      EXPECT_TRUE(std::string_view(Problem.what()).starts_with("w: "));
    }
  }
}

TEST_F(Weights, WithoutIdsAreTakenInOrder) {
  write({"E", {3, 2}, Values});
  EXPECT_EQ(loadFor({"c", "b", "a"}), Values);
  EXPECT_THROW(loadFor({"c", "b"}), Error);
}

TEST_F(Weights, MustFitTheModel) {
  for (const auto &[Tensor, Metadata] :
       std::vector<std::pair<NamedTensor, TensorMetadata>>{
           {{"F", {3, 2}, Values}, {}},
           {{"E", {2, 3}, Values}, {}},
           {{"E", {3, 2}, Values}, {{"gnnc.format_version", "3"}}},
           {{"E", {3, 2}, Values}, {{"gnnc.ids.n", R"(["a","b","c","d"])"}}},
           {{"E", {3, 2}, Values}, {{"gnnc.ids.n", "[1,2,3]"}}}}) {
    write(Tensor, Metadata);
    EXPECT_THROW(loadFor({"a", "b", "c"}), Error);
  }
}

Floats draw(plan::InitKind Kind, uint64_t Seed = 0, const char *Name = "W") {
  plan::Parameter Declared{Name, "", {10, 40, 56}, Kind, 0.5};
  Floats Values(size_t{10} * 40 * 56);
  initialize({&Declared, Declared.Shape}, Seed, Values);
  return Values;
}

TEST(Initializers, HaveTheirDistributionsAndFollowTheSeed) {
  using plan::InitKind;
  for (auto [Kind, Deviation] : {std::pair{InitKind::Normal, 0.5},
                                 {InitKind::Uniform, 0.5 / std::sqrt(3)},
                                 {InitKind::Glorot, 0.25 / std::sqrt(3)}}) {
    Floats Values = draw(Kind);
    double Mean = 0, Variance = 0, Count = Values.size();
    for (double Value : Values) {
      Mean += Value / Count;
      Variance += Value * Value / Count;
    }
    EXPECT_NEAR(Mean / Deviation, 0, 0.03);
    EXPECT_NEAR(std::sqrt(Variance) / Deviation, 1, 0.02);
    EXPECT_TRUE(Values == draw(Kind));
    EXPECT_FALSE(Values == draw(Kind, uint64_t{1} << 32));
    EXPECT_FALSE(Values == draw(Kind, 0, "V"));
  }
}

TEST(Standardization, UsesTheTrainingRowsAlone) {
  using data::Split;
  data::Table Table{"n", plan::TableKind::Nodes, 4};
  Table.Splits = Array<Split>(
      std::vector{Split::Train, Split::Test, Split::Train, Split::Train});
  data::Field Field{"x", plan::FieldKind::Float, 2};
  Field.Floats = Array<float>(Floats{10000, 5, 0, 0, 10001, NAN, 10002, 5});
  Floats Mean(2), Deviation(2);
  measureField(
      data::Dataset(), Table, Field, [](int64_t) { return true; }, Mean,
      Deviation);
  EXPECT_EQ(Mean, (Floats{10001, 5}));
  EXPECT_NEAR(Deviation[0], 0.8164966, 1e-6);
  EXPECT_EQ(Deviation[1], 1);
}

} // namespace
} // namespace gnnc::test
