#include "sim/input/keys.h"
#include "sim/input/quantity.h"
#include "sim/input/text_file.h"
#include "sim/input/yaml.h"
#include "sim/output_file.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace rackcast {
namespace {

using doctest::Contains;

Node yaml_of(std::string_view text) {
  return parse_yaml(text, {"in.yaml", {}});
}

TEST_CASE("quantities are read as people write them") {
  for (const char* rate :
       {"400Gb/s", "400 Gbps", "400gbps", "400G", "400 Gbit/s", "50GB/s", "50 GBps", "5e10 B/s"}) {
    CAPTURE(rate);
    CHECK(parse_rate(rate) == 50_GBps);
  }
  CHECK(parse_bytes("1GB").count() == 1'000'000'000);
  CHECK(parse_bytes("1 GiB").count() == 1 << 30);
  CHECK(parse_bytes("1.5kb").count() == 1500);
  CHECK(parse_bytes("0").count() == 0);
  CHECK(parse_time("30min") == 1800_s);
  CHECK(parse_time("0.5 µs") == 500_ns);
  CHECK(parse_whole("15T") == 15'000'000'000'000);
  CHECK(parse_whole("1e3") == 1000);
  CHECK(parse_whole("65_536") == 65536);
}

TEST_CASE("what is ambiguous, has no unit or is no value is refused with the remedy") {
  CHECK(message_of([] { parse_rate("400gb/s"); }) == Contains("ambiguous between bits and bytes"));
  CHECK(message_of([] { parse_rate("400"); }) == Contains("has no unit; write it like 400Gb/s"));
  CHECK(message_of([] { parse_rate("400GB"); }) == Contains("is not a rate"));
  CHECK(message_of([] { parse_bytes("1G"); }) == Contains("write 1GB for powers of 1,000 or 1GiB"));
  CHECK(message_of([] { parse_bytes("8Gb"); }) == Contains("reads as bits"));
  CHECK(message_of([] { parse_bytes("1e30GB"); }) == Contains("too large"));
  CHECK(message_of([] { parse_whole("1,024"); }) == Contains("write 1024 or 1.024"));
  CHECK(message_of([] { parse_whole("8k"); }) == Contains("write 8000 or 8192"));
  CHECK(message_of([] { parse_whole("2.5"); }) == Contains("not a whole number"));
  CHECK(message_of([] { parse_time("-1s"); }) == Contains("negative"));
  CHECK(message_of([] { parse_time("5m"); }) == Contains("is not a time"));
  for (const char* text : {"nan", ".inf", "1e999", "", "0x10"}) {
    CHECK_THROWS_AS(parse_number(text), InputError);
  }
}

TEST_CASE("a quantity's text reads back as the same value") {
  for (const Time time : {Time{}, 500_ns, 1500_us, 90_s, Time::from_picoseconds(1'234'567)}) {
    CHECK(parse_time(quantity_text(time)) == time);
  }
  for (const Bytes size : {Bytes{}, 4_B, 3_MiB, 168_MB, Bytes{85'031'714'816}}) {
    CHECK(parse_bytes(quantity_text(size)) == size);
  }
}

TEST_CASE("text is the same whatever saved it") {
  using namespace std::string_literals;
  const std::string clean = "a: µ\nb: 2\n";
  CHECK(clean_text("\xef\xbb\xbf"
                   "a: µ\r\nb: 2\r\n",
                   "f") == clean);
  CHECK(clean_text("a: \xb5\rb:\xa0"
                   "2\r",
                   "f") == clean);
  CHECK(clean_text("\x1b[1;32ma\x1b[0m: µ\nb: 2\n", "f") == clean);
  CHECK(clean_text("\xff\xfe"
                   "a\0:\0 \0\xb5\0\r\0\n\0"s,
                   "f") == "a: µ\n");
  CHECK(clean_text("\0a\0:\0 \0\xb5"s, "f") == "a: µ");
  CHECK(message_of([] {
          clean_text("\x7f"
                     "ELF\0\0\0"s,
                     "f");
        }) == Contains("f: this is not a text file"));
}

TEST_CASE("anchors and merge keys are resolved, and a key of its own wins") {
  const Node document = yaml_of("a: &common {x: 1, y: 2}\nb: {y: 3, <<: *common}\n");
  CHECK(document.find("b.x")->text() == "1");
  CHECK(document.find("b.y")->text() == "3");
}

TEST_CASE("faults in YAML name their line") {
  CHECK(message_of([] { yaml_of("a: 1\nb: 2\nA: 3\n"); }) ==
        Contains("in.yaml:3:1: 'A' is given twice (first on line 1)"));
  CHECK(message_of([] { yaml_of("a:\n\tb: 1\n\tc: 2\n"); }) == Contains("indent with spaces"));
  CHECK(message_of([] { yaml_of("a: 1\n---\nb: 2\n"); }) == Contains("in.yaml:3:1: a second YAML document"));
  CHECK(message_of([] { yaml_of("a: &x [*x]"); }) == Contains("inside its own anchor"));
  CHECK(message_of([] { yaml_of("```yaml\na: 1\n```"); }) == Contains("remove the Markdown fence"));
  CHECK(message_of([] { yaml_of(","); }) == Contains("not valid YAML"));
  CHECK(message_of([] { yaml_of(std::string(100, '[') + std::string(100, ']')); }) ==
        Contains("nested more than 64"));
  // Each line is ten of the one before: 10^9 values in all.
  std::string laughs = "l0: &l0 x\n";
  for (int level = 1; level < 10; ++level) {
    laughs += "l" + std::to_string(level) + ": &l" + std::to_string(level) + " [";
    for (int copy = 0; copy < 10; ++copy) {
      laughs += "*l" + std::to_string(level - 1) + ", ";
    }
    laughs += "]\n";
  }
  CHECK(message_of([&] { yaml_of(laughs); }) == Contains("with aliases expanded"));
}

TEST_CASE("setting a path leaves the original alone, and makes a name the base of a mapping") {
  const Node before = yaml_of("node: dgx\njobs: [{size: 1}]");
  const Node after = before.with("node.gpus", Node::scalar("4")).with("jobs.0.size", Node::scalar("2"));
  CHECK(to_yaml(after) == "node: {base: dgx, gpus: 4}\njobs:\n  - {size: 2}\n");
  CHECK(before.find("jobs.0.size")->text() == "1");
  CHECK(message_of([&] { (void)before.with("jobs.5.size", Node::scalar("2")); }) == Contains("a list of 1"));
}

TEST_CASE("keys check names, ranges and presence") {
  int ports = 64;
  int depth = 0;
  Keys keys;
  keys.add("switch_ports", ports, "Ports.").range(2, 1024).required();
  keys.section("queue", "A queue.", [&](Keys& inner) { inner.add("depth", depth, "Depth."); });
  const auto error = [&](std::string_view text) { return message_of([&] { keys.read(yaml_of(text)); }); };
  CHECK(error("swich_ports: 8") == "in.yaml:1:1: unknown key 'swich_ports'; did you mean 'switch_ports'?");
  CHECK(error("depth: 8") == Contains("did you mean 'queue.depth'?"));
  CHECK(error("switch_ports: 1") == "in.yaml:1:15: '1' is out of range; give 2 to 1024");
  CHECK(error("switch_ports:") == Contains("has no value"));
  CHECK(error("queue: {depth: 3}") == Contains("'switch_ports' is missing"));
  CHECK(error("Switch-Ports: 8") == "no error");
  CHECK(ports == 8);
}

TEST_CASE("a file is written whole or not at all") {
  const TemporaryFolder folder;
  write_file(folder.write("out.txt", "old"), "new");
  CHECK(read_text_file(folder.path() / "out.txt", 1) == "new");
  std::filesystem::create_directory(folder.path() / "taken");
  CHECK(message_of([&] { write_file(folder.path() / "taken", "x"); }) == Contains("cannot write it"));
  CHECK(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 2);
}

} // namespace
} // namespace rackcast
