<!DOCTYPE qgis>
<qgis version="3.22" styleCategories="Symbology|Fields|Forms">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol type="marker" name="0">
        <layer class="SimpleMarker">
          <Option type="Map">
            <Option type="QString" name="color" value="0,0,0,0"/>
            <Option type="QString" name="outline_width" value="0.6"/>
            <Option type="QString" name="size" value="7"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option type="Map" name="properties">
                <Option type="Map" name="outlineColor">
                  <Option type="bool" name="active" value="true"/>
                  <Option type="int" name="type" value="3"/>
                  <Option type="QString" name="expression" value="CASE WHEN verdict = 'pool' OR (mark_id IS NULL AND coalesce(verdict, '') = '') THEN '#3ddc84' WHEN verdict = 'not_pool' THEN '#ff6b6b' WHEN verdict = 'unsure' THEN '#c9a2ff' ELSE '#ffd43b' END"/>
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <fieldConfiguration>
    <field name="verdict">
      <editWidget type="ValueMap"><config><Option type="Map"><Option type="List" name="map">
        <Option type="Map"><Option type="QString" name="No verdict" value=""/></Option>
        <Option type="Map"><Option type="QString" name="Pool" value="pool"/></Option>
        <Option type="Map"><Option type="QString" name="Not a pool" value="not_pool"/></Option>
        <Option type="Map"><Option type="QString" name="Unsure" value="unsure"/></Option>
      </Option></Option></config></editWidget>
    </field>
    <field name="reason">
      <editWidget type="ValueMap"><config><Option type="Map"><Option type="List" name="map">
        <Option type="Map"><Option type="QString" name="None" value=""/></Option>
        <Option type="Map"><Option type="QString" name="Blue roof" value="blue_roof"/></Option>
        <Option type="Map"><Option type="QString" name="Vehicle" value="vehicle"/></Option>
        <Option type="Map"><Option type="QString" name="Shadow" value="shadow"/></Option>
        <Option type="Map"><Option type="QString" name="Other" value="other"/></Option>
        <Option type="Map"><Option type="QString" name="Second mark on one pool" value="duplicate"/></Option>
      </Option></Option></config></editWidget>
    </field>
    <field name="type">
      <editWidget type="ValueMap"><config><Option type="Map"><Option type="List" name="map">
        <Option type="Map"><Option type="QString" name="Not known" value=""/></Option>
        <Option type="Map"><Option type="QString" name="In-ground" value="in_ground"/></Option>
        <Option type="Map"><Option type="QString" name="Above-ground" value="above_ground"/></Option>
        <Option type="Map"><Option type="QString" name="Spa" value="spa"/></Option>
      </Option></Option></config></editWidget>
    </field>
    <field name="condition">
      <editWidget type="ValueMap"><config><Option type="Map"><Option type="List" name="map">
        <Option type="Map"><Option type="QString" name="Not known" value=""/></Option>
        <Option type="Map"><Option type="QString" name="Clear" value="clear"/></Option>
        <Option type="Map"><Option type="QString" name="Green" value="green"/></Option>
        <Option type="Map"><Option type="QString" name="Empty" value="empty"/></Option>
        <Option type="Map"><Option type="QString" name="Covered" value="covered"/></Option>
      </Option></Option></config></editWidget>
    </field>
    <field name="mark_id"><editWidget type="Hidden"/></field>
    <field name="export_id"><editWidget type="Hidden"/></field>
  </fieldConfiguration>
  <featformsuppress>1</featformsuppress>
</qgis>
