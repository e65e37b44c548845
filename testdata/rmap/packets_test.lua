-- RMAP packets as bytes.

local function sealed(bytes) return bytes .. string.char(rmap.crc(bytes)) end

test("the CRC's check value", function()
  expect.equal(rmap.crc("123456789"), 0x20)
end)

test("a command is laid out as the standard says, and decodes to what encodes it", function()
  local raw = rmap.encode {
    operation = "write", path = { 3, 1 }, target = 64, key = 7, reply_path = "\2", initiator = 33,
    transaction = 0x0102, address = 0x0A00000010, data = "hi",
  }
  expect.equal(raw, "\3\1" .. sealed("\64\1\109\7\0\0\0\2\33\1\2\10\0\0\0\16\0\0\2") .. sealed("hi"))
  local packet = rmap.decode(raw, { path_length = 2 })
  expect.equal({ packet.operation, packet.address, packet.reply_path, packet.data }, { "write", 0x0A00000010, "\2", "hi" })
  expect.equal(rmap.encode(packet), raw)
end)

test("a faulty packet gives its reason, and a mistake raises", function()
  local raw = rmap.encode { operation = "read", reply = true, data = "abc" }
  expect.equal({ rmap.decode(raw:sub(1, -2)) }, { nil, "early_eop", 5 })
  expect.equal({ rmap.decode("\0" .. raw:sub(2)) }, { nil, "invalid_header_crc" })
  expect.error(function() rmap.encode { operation = "rmw", data = "ab", mask = "a" } end, "mask as long")
end)
