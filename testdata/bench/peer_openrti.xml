<?xml version="1.0" encoding="utf-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <interactions>
    <interactionClass>
      <name>HLAinteractionRoot</name>
      <interactionClass>
        <name>Event</name>
        <transportation>HLAreliable</transportation>
        <order>TimeStamp</order>
        <parameter><name>data</name></parameter>
      </interactionClass>
    </interactionClass>
  </interactions>
</objectModel>
