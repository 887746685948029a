-- Other character sets, rare types and awkward names, through the copy and through the binlog.
CREATE TABLE `Mixed Case` (`Id` int PRIMARY KEY, `select` int(5) zerofill, `é"` bit(10), y year, tm time, d date,
  ts timestamp NULL, f float(7,3), g double, c char(4), k varchar(5) CHARSET koi8r, u varchar(5) CHARSET utf16, w varchar(5) CHARSET ucs2,
  s varchar(5) CHARSET sjis, j varchar(5) CHARSET ujis, b5 varchar(5) CHARSET big5, e enum('ñ', 'b') CHARSET latin1,
  l mediumblob, p point, v int AS (`Id` + 1));
INSERT INTO `Mixed Case` (`Id`, `select`, `é"`, y, tm, d, ts, f, g, c, k, u, w, s, j, b5, e, l, p) VALUES
  (1, 42, b'101', 0, '-838:59:59', '9999-12-31', '1970-01-01 00:00:01', 1.1, 1.7976931348623157e308, 'a ', 'ж', '😀a', 'é',
   '表ｱ', '日本ｱ', '功', 'ñ', REPEAT(0x00FF, 100000), POINT(1, 2));
-- start
UPDATE `Mixed Case` SET `Id` = 2;
